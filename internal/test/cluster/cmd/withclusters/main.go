// Command withclusters runs a command beside real clusters, in a sandbox with no route out.
//
//	withclusters kubernetes,yarn -- go test ./...
package main

import (
	"fmt"
	"os"
	"strings"

	"terraform-provider-appdeploy/internal/test/cluster"
)

func main() {
	if len(os.Args) < 4 || os.Args[2] != "--" {
		fmt.Fprintln(os.Stderr, "usage: withclusters CLUSTER[,CLUSTER...] -- COMMAND [ARGUMENT...]")
		os.Exit(2)
	}
	code, err := cluster.Run(strings.Split(os.Args[1], ","), os.Args[3:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "withclusters:", err)
		os.Exit(1)
	}
	os.Exit(code)
}
