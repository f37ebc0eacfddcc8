action "appdeploy_restart" "web" {
  config {
    platform = "kubernetes"
    id       = appdeploy_kubernetes_app.web.id
    wait     = { stable_for = "1s" }
  }
}
