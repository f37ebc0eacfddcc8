variable "apps" { type = number }
variable "replicas" { default = 0 }
variable "command" { default = "trap exit TERM; sleep 30d & wait" }
variable "first_app_release" { default = "1" }

variable "kubeconfig" { default = "" }
variable "namespace" { default = "" }
variable "endpoint" { default = "" }
variable "user" { default = "" }
