# A service or any other application, such as one that spark-submit launched.
data "appdeploy_yarn_app" "clicks" {
  name = "click-stream"
  user = "etl"
}

output "clicks" {
  value = {
    state        = data.appdeploy_yarn_app.clicks.status.state
    why          = data.appdeploy_yarn_app.clicks.status.diagnostics
    hosts        = data.appdeploy_yarn_app.clicks.instances[*].host
    tracking_url = lookup(data.appdeploy_yarn_app.clicks.status.master.attributes, "tracking_url", null)
  }
}

# A batch job that a scheduler submits: the read returns once it has completed.
data "appdeploy_yarn_app" "nightly" {
  name     = "nightly-import"
  wait     = { until = "completed" }
  timeouts = { read = "2h" }
}
