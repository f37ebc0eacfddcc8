resource "appdeploy_kubernetes_app" "kept" {
  namespace        = "default"
  restart_triggers = { certificate = "2026" }
  wait             = { stable_for = "1s" }
  definition       = <<-YAML
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: kept}
    data: {greeting: hello}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: kept}
    spec:
      replicas: 1
      selector:
        matchLabels: {app: kept}
      template:
        metadata:
          labels: {app: kept}
        spec:
          containers:
          - name: app
            image: localhost/busybox:1
            envFrom: [{configMapRef: {name: kept}}]
            resources:
              requests: {cpu: 0.01}
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: kept}
    spec:
      clusterIP: None
      selector: {app: kept}
      ports: [{port: 80}]
  YAML
}
