provider "appdeploy" {
  marathon = { endpoints = [var.endpoint] }
}

resource "appdeploy_marathon_pod" "fleet" {
  count = var.size
  definition = jsonencode({
    id = "/fleet/pod-${count.index}"
    containers = [for name in ["app", "sidecar"] :
      { name = name, resources = { cpus = 0.1, mem = 32 }, exec = { command = { shell = "sleep 30d" } } }
    ]
  })
  wait = { stable_for = "0s" }
}
