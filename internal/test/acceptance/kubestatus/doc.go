// Package kubestatus tests sign-in, waiting, status and the data sources on a real Kubernetes,
// through the real Terraform CLI.
package kubestatus
