provider "appdeploy" {
  yarn = { endpoints = [var.endpoint], user = var.user }
}

resource "appdeploy_yarn_app" "fleet" {
  count = var.size
  definition = jsonencode({
    name    = "${var.user}-${count.index}"
    version = "1"
    components = [{
      name                 = "worker"
      number_of_containers = 1
      launch_command       = "sleep 30d"
      resource             = { cpus = 1, memory = "64" }
    }]
  })
  wait = { stable_for = "0s" }
}
