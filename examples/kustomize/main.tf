# kustomize renders, and appdeploy applies, waits, and deletes the ConfigMaps that are no longer generated:
#
#   kubectl kustomize production > rendered.yaml && terraform apply

variable "namespace" {
  type    = string
  default = "shop"
}

variable "rendered" {
  description = "The file that holds the output of kustomize."
  type        = string
  default     = "rendered.yaml"
}

resource "appdeploy_kubernetes_app" "shop" {
  namespace           = var.namespace
  definition          = file(var.rendered)
  rollback_on_failure = true
}
