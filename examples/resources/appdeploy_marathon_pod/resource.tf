resource "appdeploy_marathon_pod" "web" {
  definition_json = jsonencode({
    id       = "/shop/web"
    scaling  = { kind = "fixed", instances = 3 }
    networks = [{ mode = "container/bridge" }]
    volumes  = [{ name = "logs" }]
    containers = [
      {
        name         = "nginx"
        image        = { kind = "DOCKER", id = "nginx:1.27" }
        resources    = { cpus = 0.5, mem = 256 }
        endpoints    = [{ name = "http", containerPort = 80, protocol = ["tcp"] }]
        healthCheck  = { http = { endpoint = "http", path = "/" } }
        volumeMounts = [{ name = "logs", mountPath = "/var/log/nginx" }]
      },
      {
        name         = "shipper"
        image        = { kind = "DOCKER", id = "fluent/fluent-bit:3.1" }
        resources    = { cpus = 0.1, mem = 64 }
        volumeMounts = [{ name = "logs", mountPath = "/logs", readOnly = true }]
      },
    ]
  })

  rollback_on_failure = true
}
