# Helm renders, and appdeploy applies, waits and reports:
#
#   helm template shop ./chart --namespace shop > rendered.yaml
#   terraform apply

variable "namespace" {
  type    = string
  default = "shop"
}

variable "rendered" {
  description = "The file that holds the output of helm template."
  type        = string
  default     = "rendered.yaml"
}

resource "appdeploy_kubernetes_app" "shop" {
  namespace  = var.namespace
  definition = file(var.rendered)
}

output "ready" {
  value = { for key, component in appdeploy_kubernetes_app.shop.status.components : key => component.ready_instances }
}
