// Command demo deploys, breaks and mends an app on each platform with the real Terraform CLI, and checks every step.
// `make demo` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"time"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

var (
	installOnly = flag.Bool("install", false, "only install the programs that the demo runs")
	kubeconfig  = flag.String("kubeconfig", "", "deploy to this file's current context instead of the test cluster")
	image       = flag.String("image", "busybox:1.37", "a busybox image that the cluster of -kubeconfig can pull")
)

var acts = []struct {
	title string
	play  func(*stage)
}{
	{"Kubernetes", kubernetesAct},
	{"Helm", helmAct},
	{"Hadoop YARN", yarnAct},
	{"Marathon (a stand-in that answers as Marathon 1.8 does, and runs nothing)", marathonAct},
	{"A policy guards the release (on the Marathon stand-in)", policyAct},
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if *installOnly {
		return install(ctx)
	}
	began, played := time.Now(), 0
	for _, act := range acts {
		heading(act.title)
		err := cluster.Script(ctx, act.title, func(t cluster.T) { act.play(newStage(t)) })
		switch {
		case errors.Is(err, cluster.ErrSkipped):
			fmt.Printf("\n   %v\n", err)
		case err != nil:
			return err
		default:
			played++
		}
	}
	fmt.Printf("\nPlayed %d of %d parts in %.0f s, and each step came out as it should.\n", played, len(acts), time.Since(began).Seconds())
	return nil
}

// install makes do with what is on PATH where a pinned program cannot be had. Only Terraform is indispensable.
func install(ctx context.Context) error {
	for _, program := range []programs.Conda{programs.Terraform, programs.Conftest, programs.Kubectl} {
		if err := program.Install(ctx); err != nil && program == programs.Terraform && locate(program) == "" {
			return err
		}
	}
	return ctx.Err()
}

// locate returns the pinned program, or else the user's own, or else nothing.
func locate(program programs.Conda) string {
	if program.Installed() {
		return program.Path()
	}
	path, _ := exec.LookPath(program.Command)
	return path
}
