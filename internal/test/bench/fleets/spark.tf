resource "appdeploy_spark_app" "fleet" {
  count = var.size
  definition = jsonencode({
    name       = "app-${count.index}"
    runtime    = var.runtime
    jar        = var.jar
    args       = ["script", var.idle_script, "idle"]
    main_class = "SparkJob"
    conf = {
      "spark.executor.instances"        = 1
      "spark.driver.extraJavaOptions"   = var.java_options
      "spark.executor.extraJavaOptions" = var.java_options
    }
  })
  wait = { stable_for = "0s" }
}
