// Package kubernetes tests appdeploy_kubernetes_app's writes, through the real Terraform CLI on a real cluster.
package kubernetes
