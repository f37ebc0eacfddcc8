resource "appdeploy_yarn_app" "kept" {
  definition = "name: kept-name\nversion: \"3\"\ncomponents:\n  - {name: web, number_of_containers: 1, launch_command: exit 3, resource: {memory: \"32\"},\n     configuration: {properties: {yarn.service.default-readiness-check.enabled: \"true\"}}}\n"
  wait = { stable_for = "8s", max_failures = 1 }
}
