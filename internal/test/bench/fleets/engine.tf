variable "webhdfs" { type = string }
variable "staging_dir" { type = string }
variable "runtime" { type = string }
variable "jar" { type = string }
variable "idle_script" { type = string }
variable "java_options" { type = string }

provider "appdeploy" {
  yarn = { endpoints = [var.endpoint], user = var.user, webhdfs_endpoints = [var.webhdfs], staging_dir = var.staging_dir }
}
