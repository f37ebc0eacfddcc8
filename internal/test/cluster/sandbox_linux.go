package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

// The sandbox is a set of network, mount, process and host-name namespaces. When its first process ends, the kernel
// kills all the others and drops its mounts and interfaces, so nothing has to be stopped one by one.
const (
	namespaces = syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS
	envStage   = "APPDEPLOY_SANDBOX_STAGE"
	envDir     = "APPDEPLOY_SANDBOX_DIR"
	stageInit  = "init"
	stageWork  = "work"
)

func checkSandbox() error {
	if os.Geteuid() != 0 {
		return errors.New("the test clusters need root")
	}
	probe := exec.Command("true")
	probe.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces}
	if err := probe.Run(); err != nil {
		return fmt.Errorf("the test clusters need the right to make namespaces (%w)", err)
	}
	return nil
}

// inSandbox calls prepare outside a new sandbox, then work inside it, with an empty folder. Three processes pass
// through here: the caller, the sandbox's init, and the child of init that does the work.
func inSandbox(ctx context.Context, prepare func() error, work func(dir string) (int, error)) (int, error) {
	switch os.Getenv(envStage) {
	case stageInit:
		if err := furnishSandbox(ctx); err != nil {
			return 0, fmt.Errorf("setting up the sandbox: %w", err)
		}
		return actAsInit(ctx)
	case stageWork:
		if err := os.Unsetenv(envStage); err != nil {
			return 0, err
		}
		return work(os.Getenv(envDir))
	default:
		if err := (programs.Debian{Package: "iproute2", Command: "ip"}).Install(ctx); err != nil {
			return 0, err
		}
		if err := prepare(); err != nil {
			return 0, err
		}
		return superviseSandbox(ctx)
	}
}

func superviseSandbox(ctx context.Context) (code int, err error) {
	// Not under TMPDIR, which can be too long a path for the sockets in here.
	dir, err := os.MkdirTemp("/tmp", "appdeploy-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, keepLogs(dir), os.RemoveAll(dir), removeCgroup(filepath.Base(dir))) }()
	// Daemons that change user must be able to reach their files.
	if err := os.Chmod(dir, 0o711); err != nil {
		return 0, err
	}
	runtime.LockOSThread() // Pdeathsig fires when the thread that started the child ends.
	defer runtime.UnlockOSThread()
	cmd := exec.CommandContext(ctx, "/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), envStage+"="+stageInit, envDir+"="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces, Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = 10 * time.Second
	return runAttached(cmd)
}

// keepLogs copies each cluster's logs to APPDEPLOY_TEST_LOGS, when that is set.
func keepLogs(dir string) error {
	target := os.Getenv("APPDEPLOY_TEST_LOGS")
	if target == "" {
		return nil
	}
	logs, err := filepath.Glob(filepath.Join(dir, "*", "log"))
	for _, log := range logs {
		cluster := filepath.Base(filepath.Dir(log))
		err = errors.Join(err, os.CopyFS(filepath.Join(target, filepath.Base(dir), cluster), os.DirFS(log)))
	}
	return err
}

func furnishSandbox(ctx context.Context) error {
	// Private first cuts the tie to the host's mounts. Shared again is what a kubelet needs.
	for _, propagation := range []uintptr{syscall.MS_PRIVATE, syscall.MS_SHARED} {
		if err := syscall.Mount("", "/", "", syscall.MS_REC|propagation, ""); err != nil {
			return err
		}
	}
	if err := syscall.Mount("proc", "/proc", "proc", 0, ""); err != nil {
		return err
	}
	// Hadoop resolves the machine's name, and no name server is in reach.
	if err := syscall.Sethostname([]byte("localhost")); err != nil {
		return err
	}
	_, err := output(exec.CommandContext(ctx, "ip", "link", "set", "lo", "up"))
	return err
}

// actAsInit starts the worker and reaps orphans until it ends. The worker cannot do this itself: waiting for any child
// would take the exit codes of its own commands.
func actAsInit(ctx context.Context) (int, error) {
	worker := exec.Command("/proc/self/exe", os.Args[1:]...)
	worker.Env = append(os.Environ(), envStage+"="+stageWork)
	worker.Stdin, worker.Stdout, worker.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := worker.Start(); err != nil {
		return 0, err
	}
	context.AfterFunc(ctx, func() { _ = worker.Process.Signal(os.Interrupt) })
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == worker.Process.Pid {
			return exitCode(status), nil
		}
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return 0, err
		}
	}
}
