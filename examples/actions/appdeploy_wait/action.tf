# terraform apply -invoke=action.appdeploy_wait.api
action "appdeploy_wait" "api" {
  config {
    platform = "marathon"
    id       = "/shop/api"
    wait     = { stable_for = "30s" }
    timeout  = "20m"
  }
}
