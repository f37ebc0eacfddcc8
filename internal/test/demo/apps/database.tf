resource "appdeploy_marathon_app" "database" {
  definition = jsonencode({ id = "/shop/database", cmd = "./database", cpus = 1, mem = 512 })
  wait       = { stable_for = "1s" }
}
