resource "appdeploy_kubernetes_app" "kept" {
  definition = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: api, namespace: kept-namespace, annotations: {appdeploy/wave: \"0\"}}\nspec:\n  selector: {matchLabels: {app: api}}\n  template:\n    metadata: {labels: {app: api}}\n    spec:\n      terminationGracePeriodSeconds: 0\n      containers: [{name: app, image: \"localhost/busybox:1\", command: [sh, -c, \"sleep 1111\"]}]\n"
  wait = { stable_for = "0s", max_failures = 1 }
}
