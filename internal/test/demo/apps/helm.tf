variable "kubeconfig" {}
variable "namespace" {}
variable "image" {}

provider "appdeploy" {
  kubernetes = { config_path = var.kubeconfig }
}

resource "appdeploy_helm_app" "shop" {
  name      = "shop"
  namespace = var.namespace
  chart     = "./chart"
  values    = [yamlencode({ image = var.image, replicas = 1 })]
}
