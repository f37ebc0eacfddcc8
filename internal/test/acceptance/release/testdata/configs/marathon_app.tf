resource "appdeploy_marathon_app" "kept" {
  ignore_paths = ["instances"]
  wait         = { stable_for = "1s" }
  definition = jsonencode({
    id        = "kept"
    cmd       = "sleep 30d"
    cpus      = 0.1
    mem       = 32
    instances = 2
    ports     = [0]
  })
}
