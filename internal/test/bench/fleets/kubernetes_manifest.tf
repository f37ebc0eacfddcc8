resource "kubernetes_manifest" "fleet" {
  count = var.size
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "app-${count.index}", namespace = var.namespace }
    spec = {
      replicas = var.replicas
      selector = { matchLabels = { app = "app-${count.index}" } }
      template = {
        metadata = { labels = { app = "app-${count.index}" } }
        spec = {
          containers = [{
            name    = "app"
            image   = "localhost/busybox:1"
            command = ["sh", "-c", "trap exit TERM; sleep 30d & wait"]
            env     = [{ name = "RELEASE", value = count.index == 0 ? var.release : "1" }]
          }]
        }
      }
    }
  }
}
