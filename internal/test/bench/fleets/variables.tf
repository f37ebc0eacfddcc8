variable "size" { type = number }
variable "replicas" { default = 0 }
variable "release" { default = "1" }

variable "kubeconfig" { default = "" }
variable "namespace" { default = "" }
variable "endpoint" { default = "" }
variable "user" { default = "" }
