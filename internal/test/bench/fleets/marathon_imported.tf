provider "appdeploy" {
  marathon = { endpoints = [var.endpoint] }
}

resource "appdeploy_marathon_app" "fleet" {
  count      = var.size
  definition = jsonencode({ id = "/fleet/app-${count.index}", cmd = "sleep 30d", cpus = 0.1, mem = 32, instances = 1 })
}
