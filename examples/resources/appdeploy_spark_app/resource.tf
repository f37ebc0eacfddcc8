resource "appdeploy_spark_app" "report" {
  definition = <<-YAML
    name: daily-report
    runtime: hdfs:///apps/spark-4.0.1/jars
    jar: build/report.jar
    main_class: com.example.Report
    args: [--day, "2026-12-31"]
    conf: {spark.executor.instances: 4, spark.executor.memory: 2g}
  YAML
  # Leave this out for a stream, which counts as deployed once its executors run.
  wait = { until = "completed" }
}
