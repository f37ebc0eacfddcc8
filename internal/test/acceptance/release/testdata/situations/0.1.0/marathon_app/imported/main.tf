resource "appdeploy_marathon_app" "kept" {
  definition = "{id: /kept, cmd: sleep 1111, cpus: 0.1, mem: 32}"
  wait = { stable_for = "2s", max_failures = 1 }
}
