terraform {
  required_providers {
    helm = { source = "hashicorp/helm" }
  }
}

variable "experiment" { default = false }

provider "helm" {
  kubernetes  = { config_path = var.kubeconfig }
  experiments = { manifest = var.experiment }
}

resource "helm_release" "fleet" {
  count     = var.size
  name      = "app-${count.index}"
  namespace = var.namespace
  chart     = "./chart"
  values    = [yamlencode({ greeting = "hello ${count.index}" })]
}
