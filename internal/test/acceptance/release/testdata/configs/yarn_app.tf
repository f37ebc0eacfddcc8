resource "appdeploy_yarn_app" "kept" {
  wait = { stable_for = "1s" }
  definition = jsonencode({
    name    = "kept"
    version = "1"
    components = [{
      name                 = "worker"
      number_of_containers = 1
      launch_command       = "sleep 30d"
      resource             = { cpus = 1, memory = "64" }
    }]
  })
}
