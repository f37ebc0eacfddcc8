variable "platform" { type = string }

provider "appdeploy" {
  kubernetes = var.platform == "kubernetes" ? { config_path = var.kubeconfig } : null
  marathon   = var.platform == "marathon" ? { endpoints = [var.endpoint] } : null
}

data "appdeploy_apps" "fleet" {
  platform = var.platform
  scope    = var.platform == "kubernetes" ? var.namespace : null
}

output "found" {
  value = length(data.appdeploy_apps.fleet.apps)
}
