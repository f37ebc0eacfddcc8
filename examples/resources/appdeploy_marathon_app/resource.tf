resource "appdeploy_marathon_app" "web" {
  # Terraform prints and diffs definition_json. It does not print definition.
  definition_json = jsonencode({
    id        = "/shop/web"
    instances = 3
    cpus      = 0.5
    mem       = 256
    networks  = [{ mode = "container/bridge" }]
    container = {
      docker       = { image = "nginx:1.27" }
      portMappings = [{ name = "http", containerPort = 80 }]
    }
    healthChecks = [{ protocol = "MESOS_HTTP", path = "/", portIndex = 0 }]
  })

  rollback_on_failure = true
}

# A group. The worker is written once the queue is healthy, and only the apps that change are written.
resource "appdeploy_marathon_app" "jobs" {
  definition = <<-YAML
    id: /jobs
    apps:
      - id: queue
        container:
          docker: { image: "redis:7" }
      - id: worker
        cmd: ./worker/run
        uris: ["https://files.example.com/worker-4.2.tgz"]
        instances: 2
        dependencies: [queue]
  YAML

  # An autoscaler owns the worker's count.
  ignore_paths = ["/jobs/worker:instances"]
}

output "web_service_port" {
  value = appdeploy_marathon_app.web.endpoints["/shop/web"].ports[0]
}
