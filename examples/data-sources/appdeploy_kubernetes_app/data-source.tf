data "appdeploy_kubernetes_app" "db" {
  kind      = "StatefulSet"
  namespace = "shop"
  name      = "db"

  # Another pipeline deploys it. The read returns once it runs, or fails with the cause.
  wait     = {}
  timeouts = { read = "15m" }
}

output "db_addresses" {
  value = [for pod in data.appdeploy_kubernetes_app.db.instances : pod.address if pod.state == "ready"]
}
