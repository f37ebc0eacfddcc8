provider "appdeploy" {
  kubernetes = { config_path = var.kubeconfig }
}

data "appdeploy_kubernetes_app" "fleet" {
  count     = var.size
  kind      = "Deployment"
  namespace = var.namespace
  name      = "app-${count.index}"
}

output "found" {
  value = length([for app in data.appdeploy_kubernetes_app.fleet : app if app.status.state != "missing"])
}
