package tfcli

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// awaitOwnCPU waits for a child to end, and returns its processor time without that of its own children.
// It leaves the child to be reaped, after which the kernel reports only the sum of the two.
func awaitOwnCPU(pid int) (time.Duration, bool) {
	err := error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		err = unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOWAIT, nil)
	}
	// This is clock_getcpuclockid(3), which Go's libraries lack.
	clock := int32(^pid<<3 | 2)
	var used unix.Timespec
	if err != nil || unix.ClockGettime(clock, &used) != nil {
		return 0, false
	}
	return time.Duration(used.Nano()), true
}
