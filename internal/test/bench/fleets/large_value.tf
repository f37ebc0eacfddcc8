variable "kind" { default = "Secret" }

provider "appdeploy" {
  kubernetes = { config_path = var.kubeconfig }
}

locals {
  # Each line has 100 bytes, and no two are alike.
  text = join("", flatten([for kb in range(var.size) : [for line in range(10) : "${substr(sha512("${kb}.${line}"), 0, 99)}\n"]]))
}

resource "appdeploy_kubernetes_app" "fleet" {
  namespace  = var.namespace
  definition = <<-YAML
    apiVersion: v1
    kind: ${var.kind}
    metadata: {name: large}
    ${var.kind == "Secret" ? "stringData" : "data"}: {text: ${jsonencode(local.text)}}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: app}
    spec:
      replicas: 0
      selector:
        matchLabels: {app: app}
      template:
        metadata:
          labels: {app: app}
        spec:
          containers:
          - name: app
            image: localhost/busybox:1
            volumeMounts: [{name: large, mountPath: /large}]
          volumes:
          - {name: large, ${var.kind == "Secret" ? "secret: {secretName: large}" : "configMap: {name: large}"}}
  YAML
}
