terraform import appdeploy_spark_app.report daily-report
