variable "lines" { default = 5 }

provider "appdeploy" {
  kubernetes = { config_path = var.kubeconfig }
}

locals {
  padding = join("", [for line in range(5, var.lines) : "\n  key-${line}: value ${line}"])
}

resource "appdeploy_kubernetes_app" "fleet" {
  namespace = var.namespace
  definition = join("---\n", [for n in range(var.size) : <<-YAML
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: part-${n}}
    data:
      release: "${n == 0 ? var.release : "1"}"${local.padding}
  YAML
  ])
}
