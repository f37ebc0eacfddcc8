package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// site is one cluster's folder in the sandbox, with the daemons that run from it.
type site struct {
	dir string
	// cgroup names a control group of this run, which exists in every hierarchy.
	cgroup string
	// deaths carries why the first daemon to end did so.
	deaths chan error
}

func newSite(dir, cgroup string) (*site, error) {
	s := &site{dir: dir, cgroup: cgroup, deaths: make(chan error, 1)}
	return s, os.MkdirAll(s.path("log"), 0o755)
}

func (s *site) path(parts ...string) string {
	return filepath.Join(append([]string{s.dir}, parts...)...)
}

// write saves files, each under its path in the site.
func (s *site) write(files map[string]string) error {
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(s.path(name)), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(s.path(name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// daemon starts cmd in the background, with its output in log/NAME and its process id in pids/NAME.
func (s *site) daemon(name string, cmd *exec.Cmd) error {
	log, err := os.Create(s.path("log", name))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for the command, not for its clusters.
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", name, err)
	}
	go func() {
		_ = cmd.Wait()
		select {
		case s.deaths <- fmt.Errorf("%s ended (%s):\n%s", name, cmd.ProcessState, s.logTail(name)):
		default:
		}
	}()
	return s.write(map[string]string{filepath.Join("pids", name): strconv.Itoa(cmd.Process.Pid)})
}

// await polls ready until it returns nil. It gives up when a daemon dies, or with the end of the named daemon's log.
func (s *site) await(ctx context.Context, daemon string, ready func() error) error {
	const patience = 3 * time.Minute
	timeout := time.After(patience)
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case death := <-s.deaths:
			return death
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout:
			return fmt.Errorf("%s is not ready after %s: %w\n%s", daemon, patience, err, s.logTail(daemon))
		}
	}
}

func (s *site) logTail(daemon string) string {
	log, err := os.ReadFile(s.path("log", daemon))
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}

// output runs a command to its end and returns what it printed. The error holds its standard error.
func output(cmd *exec.Cmd) (string, error) {
	stdout, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", cmd, err, exit.Stderr)
	}
	return string(stdout), err
}
