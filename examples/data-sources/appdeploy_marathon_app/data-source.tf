data "appdeploy_marathon_app" "cache" {
  name = "/shop/cache"

  # The read returns once two tasks are ready, or fails with the cause.
  wait = { min_ready_instances = 2 }
}

output "cache_addresses" {
  value = [for task in data.appdeploy_marathon_app.cache.instances : "${task.host}:${task.ports[0]}" if task.state == "ready"]
}
