variable "endpoint" {}

provider "appdeploy" {
  marathon = { endpoints = [var.endpoint] }
}

resource "appdeploy_marathon_app" "api" {
  definition = file("api.json")
  wait       = { stable_for = "1s", blocked_for = "2s" }
}
