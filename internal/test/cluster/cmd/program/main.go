// Command program installs pinned programs where they are missing, and prints their paths.
//
//	program terraform golangci-lint
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

type pinned interface {
	programs.Program
	Path() string
}

var byName = map[string]pinned{
	"spark":               programs.Spark,
	"spark3":              programs.Spark3,
	"flink":               programs.Flink,
	"flink2":              programs.Flink2,
	"terraform":           programs.Terraform,
	"oldest-terraform":    programs.OldestTerraform,
	"tofu":                programs.OpenTofu,
	"kubectl":             programs.Kubectl,
	"helm":                programs.Helm,
	"conftest":            programs.Conftest,
	"golangci-lint":       programs.GolangciLint,
	"goreleaser":          programs.GoReleaser,
	"kubernetes-provider": programs.KubernetesProvider,
	"helm-provider":       programs.HelmProvider,
}

func main() {
	if err := install(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func install(names []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for _, name := range names {
		if name == programs.Registry.Command {
			if err := programs.Registry.Install(ctx); err != nil {
				return err
			}
			continue
		}
		program, ok := byName[name]
		if !ok {
			return fmt.Errorf("unknown program %q", name)
		}
		if err := program.Install(ctx); err != nil {
			return err
		}
		fmt.Println(program.Path())
	}
	return nil
}
