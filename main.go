// Command terraform-provider-appdeploy deploys apps on YARN, Marathon and Kubernetes.
package main

import (
	"flag"
	"log"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"terraform-provider-appdeploy/internal/provider"
	"terraform-provider-appdeploy/internal/serve"
	_ "terraform-provider-appdeploy/internal/startup" // Tunes the process before the libraries initialize.
)

// version is set by the release build.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "wait for a debugger such as Delve")
	flag.Parse()

	server := func() tfprotov6.ProviderServer { return provider.NewServer(version) }
	if !*debug {
		serve.Provider(provider.Address, server)
	} else if err := tf6server.Serve(provider.Address, server, tf6server.WithManagedDebug()); err != nil {
		log.Fatal(err)
	}
}
