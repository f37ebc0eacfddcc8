resource "appdeploy_flink_app" "clicks" {
  definition = <<-YAML
    name: clicks
    runtime: hdfs:///apps/flink-1.20.1/lib
    jar: build/clicks.jar
    main_class: com.example.Clicks
    args: [--topic, clicks]
    conf: {parallelism.default: 4, execution.checkpointing.interval: 1min}
  YAML

  rollback_on_failure = true
}
