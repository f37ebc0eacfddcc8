# An app as people write it for HashiCorp's provider. shop.yaml is the same as they would write it for kubectl.

resource "kubernetes_secret_v1" "db" {
  metadata {
    name      = "db"
    namespace = "$NAMESPACE"
  }
  data = { password = "hunter2-hunter2" }
}

resource "kubernetes_config_map" "settings" {
  metadata {
    name      = "settings"
    namespace = "$NAMESPACE"
  }
  data = { MODE = "fast", SPARE = "x" }
}

resource "kubernetes_service_account_v1" "web" {
  metadata {
    name      = "web"
    namespace = "$NAMESPACE"
  }
}

resource "kubernetes_manifest" "service" {
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "web", namespace = "$NAMESPACE", labels = { tier = "front", spare = "x" } }
    spec       = { selector = { app = "web" }, ports = [{ name = "http", port = 80 }] }
  }
}

resource "kubernetes_deployment_v1" "web" {
  depends_on       = [kubernetes_secret_v1.db, kubernetes_config_map.settings, kubernetes_service_account_v1.web]
  wait_for_rollout = false
  metadata {
    name      = "web"
    namespace = "$NAMESPACE"
  }
  spec {
    replicas = 1
    selector { match_labels = { app = "web" } }
    template {
      metadata { labels = { app = "web" } }
      spec {
        service_account_name             = "web"
        termination_grace_period_seconds = 1
        security_context { fs_group = 1000 }
        volume {
          name = "scratch"
          empty_dir {}
        }
        container {
          name  = "app"
          image = "$IMAGE"
          port { container_port = 8080 }
          security_context { run_as_user = 1000 }
          env_from {
            config_map_ref { name = "settings" }
          }
          env {
            name  = "DATABASE"
            value = "postgres://shop:hunter2-hunter2@db"
          }
          env {
            name  = "SPARE"
            value = "x"
          }
          volume_mount {
            name       = "scratch"
            mount_path = "/scratch"
          }
        }
      }
    }
  }
}
