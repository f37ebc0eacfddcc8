resource "appdeploy_yarn_job" "kept" {
  definition = "{application-name: kept-name exit 3, max-app-attempts: 1, resource: {memory: 64}, am-container-spec: {commands: [exit 3]}}"
  wait = { stable_for = "0s", max_failures = 1 }
}
