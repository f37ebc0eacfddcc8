resource "kubernetes_deployment_v1" "fleet" {
  count = var.size

  metadata {
    name      = "app-${count.index}"
    namespace = var.namespace
  }

  spec {
    replicas = var.replicas
    selector {
      match_labels = { app = "app-${count.index}" }
    }
    template {
      metadata {
        labels = { app = "app-${count.index}" }
      }
      spec {
        container {
          name    = "app"
          image   = "localhost/busybox:1"
          command = ["sh", "-c", "trap exit TERM; sleep 30d & wait"]
          env {
            name  = "RELEASE"
            value = count.index == 0 ? var.release : "1"
          }
        }
      }
    }
  }
}
