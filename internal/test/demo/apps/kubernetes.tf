variable "kubeconfig" {}
variable "namespace" {}
variable "image" {}

provider "appdeploy" {
  kubernetes = { config_path = var.kubeconfig }
}

resource "appdeploy_kubernetes_app" "web" {
  namespace  = var.namespace
  definition = templatefile("web.yaml", { image = var.image })
}
