package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
)

// ErrSkipped is in the error of a script that gave up for lack of a prerequisite.
var ErrSkipped = errors.New("skipped")

// Script runs steps outside `go test` as if they were a test, so that the demo and the benchmark can use the tests'
// handles. Its clean-ups always run, also when ctx has ended.
func Script(ctx context.Context, name string, steps func(T)) error {
	scriptCtx, cancel := context.WithCancel(ctx)
	s := &script{name: name, ctx: scriptCtx}
	s.run(func() { steps(s) })
	cancel()
	for _, cleanup := range slices.Backward(s.cleanups) {
		s.run(cleanup)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return s.err
}

type script struct {
	name     string
	ctx      context.Context
	cleanups []func()
	err      error
}

// run gives step a goroutine of its own, which Fatalf and Skipf can end.
func (s *script) run(step func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		step()
	}()
	<-done
}

func (s *script) stop(err error) {
	s.err = errors.Join(s.err, err)
	runtime.Goexit()
}

func (s *script) Helper()                           {}
func (s *script) Name() string                      { return s.name }
func (s *script) Context() context.Context          { return s.ctx }
func (s *script) Cleanup(cleanup func())            { s.cleanups = append(s.cleanups, cleanup) }
func (s *script) Logf(format string, args ...any)   { fmt.Fprintf(os.Stderr, format+"\n", args...) }
func (s *script) Fatalf(format string, args ...any) { s.stop(fmt.Errorf(format, args...)) }

func (s *script) Skipf(format string, args ...any) {
	s.stop(fmt.Errorf("%w: %s", ErrSkipped, fmt.Sprintf(format, args...)))
}

func (s *script) TempDir() string {
	dir, err := os.MkdirTemp("", "appdeploy-script-")
	if err != nil {
		s.stop(err)
	}
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
