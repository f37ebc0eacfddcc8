package tfcli

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

// patience bounds one command, so that a hang fails its own test with Terraform's output instead of the whole package.
const patience = 10 * time.Minute

// Process is a Terraform command that may still be running.
type Process struct {
	w              *Workspace
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	done           chan struct{}
	took           time.Duration
	providerCPU    time.Duration
}

// Run runs any Terraform command to its end, whatever its exit code.
func (w *Workspace) Run(args ...string) Result {
	w.t.Helper()
	return w.Start(args...).Wait()
}

// StartApply begins an apply in the background.
func (w *Workspace) StartApply(args ...string) *Process {
	w.t.Helper()
	return w.Start(append([]string{"apply", "-auto-approve"}, args...)...)
}

// Start begins any Terraform command in the background. It is killed when the test ends.
func (w *Workspace) Start(args ...string) *Process {
	w.t.Helper()
	p := &Process{w: w, cmd: exec.Command(w.command, args...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = w.Dir, &p.stdout, &p.stderr
	for name, value := range w.env {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Signals reach the provider too, as from a terminal.
	p.cmd.WaitDelay = 5 * time.Second
	began := time.Now()
	w.check(p.cmd.Start())
	go func() {
		own, known := awaitOwnCPU(p.cmd.Process.Pid)
		_ = p.cmd.Wait()
		p.took = time.Since(began)
		if known {
			p.providerCPU = p.totalCPU() - own
		}
		close(p.done)
	}()
	if ctx := w.t.Context(); ctx.Err() == nil { // A clean-up runs after the context has ended, and must finish.
		context.AfterFunc(ctx, p.Interrupt)
	}
	w.t.Cleanup(func() {
		p.Kill()
		<-p.done
	})
	return p
}

// Interrupt presses Ctrl-C.
func (p *Process) Interrupt() { p.signal(syscall.SIGINT) }

// Kill is kill -9 of Terraform and its providers. Any goroutine may call it.
func (p *Process) Kill() { p.signal(syscall.SIGKILL) }

func (p *Process) signal(signal syscall.Signal) {
	select {
	case <-p.done:
	default:
		_ = syscall.Kill(-p.cmd.Process.Pid, signal)
	}
}

// Done is closed when the command has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// AwaitOutput returns once the command has printed text.
func (p *Process) AwaitOutput(text string) {
	p.w.t.Helper()
	printed := func() bool { return strings.Contains(p.stdout.String()+p.stderr.String(), text) }
	timeout := time.After(patience)
	for !printed() {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-timeout:
			p.Kill()
		case <-p.done:
			if !printed() {
				p.w.t.Fatalf("ended without printing %q: %s", text, p.Wait())
			}
		}
	}
}

// Wait returns the result once the command has ended.
func (p *Process) Wait() Result {
	p.w.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.Kill()
		p.w.t.Fatalf("%s still ran after %s:\n%s%s", p.cmd, patience, p.stdout.String(), p.stderr.String())
	}
	return Result{
		ExitCode:    p.cmd.ProcessState.ExitCode(),
		Stdout:      withoutOverrideWarning(p.stdout.String()),
		Stderr:      withoutOverrideWarning(p.stderr.String()),
		Duration:    p.took,
		CPU:         p.totalCPU(),
		ProviderCPU: p.providerCPU,
		PeakMemory:  peakMemory(p.cmd.ProcessState),
		t:           p.w.t,
		command:     strings.Join(append([]string{p.w.cli.Command}, p.cmd.Args[1:]...), " "),
	}
}

func (p *Process) totalCPU() time.Duration {
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

func peakMemory(state *os.ProcessState) int64 {
	usage, ok := state.SysUsage().(*syscall.Rusage)
	switch {
	case !ok:
		return 0
	case runtime.GOOS == "darwin":
		return usage.Maxrss
	}
	return usage.Maxrss * 1024
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
