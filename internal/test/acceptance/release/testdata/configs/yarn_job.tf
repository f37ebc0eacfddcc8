resource "appdeploy_yarn_job" "kept" {
  # This command is no ApplicationMaster, so the job never counts as running.
  wait = { enabled = false }
  definition = jsonencode({
    application-name  = "kept"
    application-type  = "YARN"
    resource          = { memory = 64, vCores = 1 }
    am-container-spec = { commands = { command = "sleep 600" } }
  })
}
