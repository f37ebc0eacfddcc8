provider "appdeploy" {
  kubernetes = { config_path = var.kubeconfig }
}

resource "appdeploy_helm_app" "fleet" {
  count     = var.size
  name      = "app-${count.index}"
  namespace = var.namespace
  chart     = "./chart"
  values    = [yamlencode({ greeting = "hello ${count.index}" })]
}
