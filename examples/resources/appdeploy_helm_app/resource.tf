variable "admin_password" {
  type      = string
  ephemeral = true
}

resource "appdeploy_helm_app" "dashboards" {
  name             = "dashboards"
  namespace        = "monitoring"
  create_namespace = true

  repository = "oci://registry.example.com/charts"
  chart      = "grafana"
  version    = "10.5.15"

  values = [yamlencode({
    persistence   = { enabled = true }
    adminPassword = "((secret.admin))"
  })]
  set = [{ name = "replicas", value = "2" }]

  secrets_wo          = { admin = var.admin_password }
  rollback_on_failure = true
}
