package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

// Run starts the named clusters, runs the command beside them, removes everything, and returns the command's exit code.
// It starts this program again, with the same arguments, for each stage of entering the sandbox.
//
// Where no sandbox can be made, the command runs without clusters and tests skip. In CI that is an error.
func Run(names, command []string) (int, error) {
	if err := checkNames(names); err != nil {
		return 0, err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := checkSandbox(); err != nil {
		if programs.InCI() {
			return 0, err
		}
		fmt.Fprintf(os.Stderr, "Running without %s: %v.\n", strings.Join(names, " and "), err)
		return runCommand(ctx, command, []string{envUnavailable + "=" + err.Error()})
	}
	prepare := func() error {
		for _, name := range names {
			if err := recipes[name].install(ctx); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		return nil
	}
	return inSandbox(ctx, prepare, func(dir string) (int, error) {
		env, err := startClusters(ctx, dir, names)
		if err != nil {
			return 0, err
		}
		return runCommand(ctx, command, env)
	})
}

func startClusters(ctx context.Context, dir string, names []string) ([]string, error) {
	found := make([]map[string]string, len(names))
	group, starting := errgroup.WithContext(ctx)
	for i, name := range names {
		group.Go(func() error {
			began := time.Now()
			site, err := newSite(filepath.Join(dir, name), filepath.Base(dir))
			if err != nil {
				return err
			}
			// A recipe may bind its daemons to the context, so it must outlive the group. Only a failure ends it.
			lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
			defer context.AfterFunc(starting, cancel)()
			if found[i], err = recipes[name].start(lasting, site); err != nil {
				return fmt.Errorf("%s did not start: %w", name, err)
			}
			fmt.Fprintf(os.Stderr, "Started %s in %.0f s\n", name, time.Since(began).Seconds())
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var env []string
	for _, variables := range found {
		for name, value := range variables {
			env = append(env, name+"="+value)
		}
	}
	return env, nil
}

func runCommand(ctx context.Context, command, env []string) (int, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.WaitDelay = 5 * time.Second
	return runAttached(cmd)
}

// runAttached runs cmd on this process's terminal, and interrupts it when its context ends.
func runAttached(cmd *exec.Cmd) (int, error) {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return 0, err
	}
	status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus)
	if !ok {
		return 0, errors.New("the command's exit status is unreadable")
	}
	return exitCode(status), nil
}

// exitCode follows the shell's convention for a process that a signal ended.
func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
