resource "kubernetes_manifest" "fleet" {
  count = var.apps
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
            command = ["sh", "-c", var.command]
            env     = [{ name = "RELEASE", value = count.index == 0 ? var.first_app_release : "1" }]
          }]
        }
      }
    }
  }

  field_manager {
    force_conflicts = true
  }

  # After a wait, an update fails on the revision annotation that the controller has raised meanwhile.
  dynamic "wait" {
    for_each = var.replicas > 0 ? [true] : []
    content {
      rollout = true
    }
  }
}
