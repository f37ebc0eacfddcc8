//go:build !linux

package cluster

import (
	"context"
	"errors"
)

var errNotLinux = errors.New("the test clusters need Linux")

func checkSandbox() error { return errNotLinux }

func inSandbox(context.Context, func() error, func(string) (int, error)) (int, error) {
	return 0, errNotLinux
}

func isolateNode(*site) error { return errNotLinux }
