data "kubernetes_resource" "fleet" {
  count       = var.size
  api_version = "apps/v1"
  kind        = "Deployment"

  metadata {
    namespace = var.namespace
    name      = "app-${count.index}"
  }
}

output "found" {
  value = length([for app in data.kubernetes_resource.fleet : app if app.object != null])
}
