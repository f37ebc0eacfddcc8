resource "appdeploy_flink_app" "fleet" {
  count = var.size
  definition = jsonencode({
    name       = "app-${count.index}"
    runtime    = var.runtime
    jar        = var.jar
    main_class = "FlinkJob"
    args       = ["count"]
    conf       = { "env.java.opts.all" = var.java_options, "jobmanager.memory.process.size" = "1g" }
  })
  wait = { stable_for = "0s" }
}
