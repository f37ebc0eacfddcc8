resource "appdeploy_yarn_job" "backfill" {
  definition_json = jsonencode({
    application-name = "backfill"
    queue            = "etl"
    resource         = { memory = 1024, vCores = 1 }
    am-container-spec = {
      commands = {
        command = "$JAVA_HOME/bin/java -cp backfill.jar com.example.BackfillMaster 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr"
      }
      local-resources = {
        entry = [{
          key = "backfill.jar"
          # size and timestamp must be the file's: hdfs dfs -stat '%b %Y'
          value = {
            resource   = "hdfs:///apps/backfill/backfill-2.1.jar"
            type       = "FILE"
            visibility = "APPLICATION"
            size       = 4821337
            timestamp  = 1767225600000
          }
        }]
      }
    }
  })

  # Without this, a job counts as deployed once its master runs.
  wait     = { until = "completed" }
  timeouts = { create = "2h" }
}
