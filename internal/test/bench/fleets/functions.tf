variable "together" { default = false }

locals {
  deployments = [for n in range(var.size) : <<-YAML
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: app-${n}}
    spec:
      selector:
        matchLabels: {app: app-${n}}
      template:
        metadata:
          labels: {app: app-${n}}
        spec:
          containers: [{name: app, image: "localhost/busybox:1"}]
  YAML
  ]
  definitions = var.together ? [join("---\n", local.deployments)] : local.deployments
}

output "same" {
  value = alltrue([for text in local.definitions :
    provider::appdeploy::equivalent("kubernetes", text, provider::appdeploy::normalize("kubernetes", text))
  ])
}
