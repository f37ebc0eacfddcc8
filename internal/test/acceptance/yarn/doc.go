// Package yarn tests the YARN resources and data sources through the Terraform CLI, against a real Hadoop.
package yarn
