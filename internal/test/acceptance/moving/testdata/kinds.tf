# One of each of HashiCorp's types, with few arguments. kinds.yaml has the same objects in the same order.

resource "kubernetes_deployment" "it" {
  metadata {
    name      = "deployment"
    namespace = "$NAMESPACE"
  }
  wait_for_rollout = false
  spec {
    replicas = 0
    selector { match_labels = { app = "a" } }
    template {
      metadata { labels = { app = "a" } }
      spec {
        toleration {
          key   = "a"
          value = "b"
        }
        topology_spread_constraint { topology_key = "zone" }
        security_context {
          seccomp_profile { type = "RuntimeDefault" }
        }
        volume {
          name = "a"
          config_map { name = "a" }
        }
        volume {
          name = "b"
          secret { secret_name = "b" }
        }
        volume {
          name = "c"
          persistent_volume_claim { claim_name = "c" }
        }
        volume {
          name = "d"
          projected {
            sources {
              service_account_token { path = "t" }
            }
          }
        }
        volume {
          name = "e"
          host_path { path = "/e" }
        }
        init_container {
          name  = "init"
          image = "$IMAGE"
          security_context {
            capabilities { drop = ["ALL"] }
          }
        }
        container {
          name  = "app"
          image = "$IMAGE"
          resources { limits = { cpu = "0.5", memory = "64Mi" } }
          env {
            name = "A"
            value_from {
              secret_key_ref {
                name = "b"
                key  = "k"
              }
            }
          }
          env {
            name = "B"
            value_from {
              field_ref { field_path = "metadata.name" }
            }
          }
          env {
            name = "C"
            value_from {
              resource_field_ref { resource = "limits.cpu" }
            }
          }
          liveness_probe {
            http_get { port = 80 }
          }
          readiness_probe {
            tcp_socket { port = "80" }
          }
          lifecycle {
            pre_stop {
              exec { command = ["true"] }
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_stateful_set_v1" "it" {
  metadata {
    name      = "stateful-set-v1"
    namespace = "$NAMESPACE"
  }
  wait_for_rollout = false
  spec {
    replicas     = 0
    service_name = "b"
    selector { match_labels = { app = "b" } }
    template {
      metadata { labels = { app = "b" } }
      spec {
        container {
          name  = "app"
          image = "$IMAGE"
        }
      }
    }
    volume_claim_template {
      metadata { name = "data" }
      spec {
        access_modes = ["ReadWriteOnce"]
        resources { requests = { storage = "1Gi" } }
      }
    }
  }
}

resource "kubernetes_daemonset" "it" {
  metadata {
    name      = "daemonset"
    namespace = "$NAMESPACE"
  }
  wait_for_rollout = false
  spec {
    selector { match_labels = { app = "c" } }
    template {
      metadata { labels = { app = "c" } }
      spec {
        node_selector = { no = "where" }
        container {
          name  = "app"
          image = "$IMAGE"
        }
      }
    }
  }
}

resource "kubernetes_job_v1" "it" {
  metadata {
    name      = "job-v1"
    namespace = "$NAMESPACE"
  }
  wait_for_completion = false
  spec {
    template {
      metadata { labels = { app = "d" } }
      spec {
        node_selector = { no = "where" }
        container {
          name  = "app"
          image = "$IMAGE"
        }
      }
    }
  }
}

resource "kubernetes_cron_job_v1" "it" {
  metadata {
    name      = "cron-job-v1"
    namespace = "$NAMESPACE"
  }
  spec {
    schedule = "0 0 30 2 *"
    job_template {
      metadata {}
      spec {
        template {
          metadata { labels = { app = "e" } }
          spec {
            container {
              name  = "app"
              image = "$IMAGE"
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_pod_v1" "it" {
  metadata {
    name      = "pod-v1"
    namespace = "$NAMESPACE"
  }
  target_state = ["Pending"]
  spec {
    node_selector = { no = "where" }
    container {
      name  = "app"
      image = "$IMAGE"
    }
  }
}

resource "kubernetes_replication_controller_v1" "it" {
  metadata {
    name      = "replication-controller-v1"
    namespace = "$NAMESPACE"
  }
  spec {
    replicas = 0
    selector = { app = "f" }
    template {
      metadata { labels = { app = "f" } }
      spec {
        container {
          name  = "app"
          image = "$IMAGE"
        }
      }
    }
  }
}

resource "kubernetes_service_v1" "it" {
  metadata {
    name      = "service-v1"
    namespace = "$NAMESPACE"
  }
  spec {
    type     = "NodePort"
    selector = { app = "a" }
    port { port = 80 }
  }
}

resource "kubernetes_service_account" "it" {
  metadata {
    name      = "service-account"
    namespace = "$NAMESPACE"
  }
}

resource "kubernetes_secret" "it" {
  metadata {
    name      = "secret"
    namespace = "$NAMESPACE"
  }
  data = { a = "b" }
}

resource "kubernetes_config_map_v1" "it" {
  metadata {
    name      = "config-map-v1"
    namespace = "$NAMESPACE"
  }
  data = { a = "b" }
}

resource "kubernetes_endpoints_v1" "it" {
  metadata {
    name      = "endpoints-v1"
    namespace = "$NAMESPACE"
  }
  subset {
    address { ip = "192.0.2.1" }
    port { port = 80 }
  }
}

resource "kubernetes_limit_range_v1" "it" {
  metadata {
    name      = "limit-range-v1"
    namespace = "$NAMESPACE"
  }
  spec {
    limit {
      type = "PersistentVolumeClaim"
      max  = { storage = "9Gi" }
    }
  }
}

resource "kubernetes_resource_quota_v1" "it" {
  metadata {
    name      = "resource-quota-v1"
    namespace = "$NAMESPACE"
  }
  spec { hard = { "services.loadbalancers" = 9 } }
}

resource "kubernetes_persistent_volume_claim_v1" "it" {
  metadata {
    name      = "persistent-volume-claim-v1"
    namespace = "$NAMESPACE"
  }
  wait_until_bound = false
  spec {
    storage_class_name = "none"
    access_modes       = ["ReadWriteOnce"]
    resources { requests = { storage = "1Gi" } }
  }
}

resource "kubernetes_persistent_volume_v1" "it" {
  metadata {
    name = "$NAMESPACE-moved"
  }
  spec {
    storage_class_name = "$NAMESPACE"
    access_modes       = ["ReadWriteOnce"]
    capacity           = { storage = "1Gi" }
    persistent_volume_source {
      host_path { path = "/none" }
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v1" "it" {
  metadata {
    name      = "horizontal-pod-autoscaler-v1"
    namespace = "$NAMESPACE"
  }
  spec {
    max_replicas = 2
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "none"
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "it" {
  metadata {
    name      = "horizontal-pod-autoscaler-v2"
    namespace = "$NAMESPACE"
  }
  spec {
    max_replicas = 2
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "none"
    }
    metric {
      type = "Resource"
      resource {
        name = "cpu"
        target {
          type                = "Utilization"
          average_utilization = 50
        }
      }
    }
  }
}

resource "kubernetes_pod_disruption_budget_v1" "it" {
  metadata {
    name      = "pod-disruption-budget-v1"
    namespace = "$NAMESPACE"
  }
  spec {
    max_unavailable = 1
    selector { match_labels = { app = "a" } }
  }
}

resource "kubernetes_ingress_v1" "it" {
  metadata {
    name      = "ingress-v1"
    namespace = "$NAMESPACE"
  }
  spec {
    rule {
      host = "a.example.com"
      http {
        path {
          path      = "/"
          path_type = "Prefix"
          backend {
            service {
              name = "a"
              port { number = 80 }
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_ingress_class_v1" "it" {
  metadata {
    name = "$NAMESPACE-moved"
  }
  spec { controller = "example.com/none" }
}

resource "kubernetes_network_policy_v1" "it" {
  metadata {
    name      = "network-policy-v1"
    namespace = "$NAMESPACE"
  }
  spec {
    pod_selector {}
    policy_types = ["Ingress"]
    ingress {
      ports { port = 80 }
    }
  }
}

resource "kubernetes_role_v1" "it" {
  metadata {
    name      = "role-v1"
    namespace = "$NAMESPACE"
  }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get"]
  }
}

resource "kubernetes_role_binding_v1" "it" {
  metadata {
    name      = "role-binding-v1"
    namespace = "$NAMESPACE"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Role"
    name      = "none"
  }
  subject {
    kind      = "ServiceAccount"
    name      = "a"
    namespace = "$NAMESPACE"
  }
  subject {
    kind = "User"
    name = "b"
  }
}

resource "kubernetes_cluster_role_v1" "it" {
  metadata {
    name = "$NAMESPACE-moved"
  }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get"]
  }
}

resource "kubernetes_cluster_role_binding" "it" {
  metadata {
    name = "$NAMESPACE-moved"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "none"
  }
  subject {
    kind      = "ServiceAccount"
    name      = "a"
    namespace = "$NAMESPACE"
  }
  subject {
    kind = "User"
    name = "b"
  }
}

resource "kubernetes_priority_class_v1" "it" {
  metadata {
    name = "$NAMESPACE-moved"
  }
  value = 5
}

resource "kubernetes_runtime_class_v1" "it" {
  metadata {
    name = "$NAMESPACE-moved"
  }
  handler = "none"
}

resource "kubernetes_storage_class_v1" "it" {
  metadata {
    name = "$NAMESPACE-moved"
  }
  storage_provisioner = "example.com/none"
}

resource "kubernetes_csi_driver_v1" "it" {
  metadata {
    name = "$NAMESPACE-moved"
  }
  spec { attach_required = false }
}

resource "kubernetes_validating_webhook_configuration_v1" "it" {
  metadata {
    name = "$NAMESPACE-moved"
  }
  webhook {
    name                      = "a.example.com"
    admission_review_versions = ["v1"]
    side_effects              = "None"
    client_config {
      service {
        name      = "a"
        namespace = "$NAMESPACE"
      }
    }
    rule {
      api_groups   = ["none.example.com"]
      api_versions = ["v1"]
      operations   = ["CREATE"]
      resources    = ["nones"]
    }
  }
}

resource "kubernetes_mutating_webhook_configuration_v1" "it" {
  metadata {
    name = "$NAMESPACE-moved"
  }
  webhook {
    name                      = "a.example.com"
    admission_review_versions = ["v1"]
    side_effects              = "None"
    client_config {
      service {
        name      = "a"
        namespace = "$NAMESPACE"
      }
    }
    rule {
      api_groups   = ["none.example.com"]
      api_versions = ["v1"]
      operations   = ["CREATE"]
      resources    = ["nones"]
    }
  }
}

resource "kubernetes_namespace_v1" "it" {
  metadata {
    name = "$NAMESPACE-moved"
  }
}
