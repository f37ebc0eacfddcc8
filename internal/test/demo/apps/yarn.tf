variable "endpoint" {}
variable "user" {}

provider "appdeploy" {
  yarn = { endpoints = [var.endpoint], user = var.user }
}

resource "appdeploy_yarn_app" "ingest" {
  definition = file("ingest.json")
}
