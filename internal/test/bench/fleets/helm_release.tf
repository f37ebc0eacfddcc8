terraform {
  required_providers {
    helm = { source = "hashicorp/helm" }
  }
}

variable "experiment" {
  type = bool
}

provider "helm" {
  kubernetes  = { config_path = var.kubeconfig }
  experiments = { manifest = var.experiment }
}

resource "helm_release" "fleet" {
  count     = var.apps
  name      = "app-${count.index}"
  namespace = var.namespace
  chart     = "./chart"
  values    = [yamlencode({ greeting = "hello ${count.index}" })]
}
