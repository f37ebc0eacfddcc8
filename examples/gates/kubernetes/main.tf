# Every kind of gate around one release. A pipeline runs the migration, and another team the database.

terraform {
  required_providers {
    appdeploy = { source = "terraform.local/appdeploy/appdeploy" }
  }
}

variable "namespace" {
  type    = string
  default = "shop"
}

variable "image" {
  type    = string
  default = "busybox:1.37"
}

# The plan waits until this Job exists and has completed. It fails as soon as the Job does.
data "appdeploy_kubernetes_app" "migration" {
  kind      = "Job"
  namespace = var.namespace
  name      = "migrate"

  wait     = { until = "completed" }
  timeouts = { read = "15m" }
}

# Without a wait, a read returns at once, whatever the state.
data "appdeploy_kubernetes_app" "database" {
  kind      = "StatefulSet"
  namespace = var.namespace
  name      = "database"
}

locals {
  database = data.appdeploy_kubernetes_app.database.status
}

resource "appdeploy_kubernetes_app" "web" {
  namespace  = var.namespace
  definition = templatefile("${path.module}/web.yaml.tftpl", { image = var.image })

  # This keeps the order under -target, and when the read is put off to the apply.
  depends_on = [data.appdeploy_kubernetes_app.migration]

  lifecycle {
    precondition {
      condition     = local.database.healthy && local.database.ready_instances > 0
      error_message = "The database is ${local.database.state}, with ${local.database.ready_instances} pods ready. ${local.database.diagnostics}"
    }
    postcondition {
      condition     = self.status.healthy
      error_message = self.status.diagnostics
    }
  }
}

data "appdeploy_apps" "broken" {
  platform = "kubernetes"
  scope    = var.namespace
  states   = ["failed", "partial"]
}

check "namespace" {
  assert {
    condition     = data.appdeploy_apps.broken.counts.failed + data.appdeploy_apps.broken.counts.partial == 0
    error_message = join("\n", [for key, status in data.appdeploy_apps.broken.apps : "${key} is ${status.state} (${status.cause})." if !status.healthy])
  }
}
