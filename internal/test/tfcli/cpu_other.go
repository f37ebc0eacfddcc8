//go:build !linux

package tfcli

import "time"

// awaitOwnCPU has an answer only on Linux.
func awaitOwnCPU(int) (time.Duration, bool) { return 0, false }
