resource "appdeploy_marathon_app" "kept" {
  definition = "{id: /kept, cmd: exit 3, cpus: 0.1, mem: 32}"
  wait = { stable_for = "2s", max_failures = 1 }
}
