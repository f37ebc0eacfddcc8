# A module with two gates: it holds back a release while the database is down, and fails while its own app is.

terraform {
  required_providers {
    appdeploy = { source = "terraform.local/appdeploy/appdeploy" }
  }
}

variable "image" {
  type = string
}

data "appdeploy_kubernetes_app" "database" {
  kind      = "StatefulSet"
  namespace = "shop"
  name      = "database"
}

locals {
  database = data.appdeploy_kubernetes_app.database
}

resource "appdeploy_kubernetes_app" "web" {
  namespace  = "shop"
  definition = templatefile("${path.module}/web.yaml.tftpl", { image = var.image })

  lifecycle {
    precondition {
      condition     = local.database.status.healthy
      error_message = "The database is ${local.database.status.state}. ${local.database.status.diagnostics}"
    }
    postcondition {
      condition     = self.status.healthy
      error_message = self.status.diagnostics
    }
  }
}

output "url" {
  value = appdeploy_kubernetes_app.web.endpoints["Service/shop/web"].url
}
