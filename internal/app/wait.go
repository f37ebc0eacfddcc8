package app

import "time"

// Wait is the wait argument.
type Wait struct {
	Enabled bool
	// MinReady is nil for all instances.
	MinReady       *int
	StableFor      time.Duration
	MaxFailures    int
	BlockedFor     time.Duration
	UntilCompleted bool
	LoadBalancers  bool
}

// DefaultWait returns that of a resource that sets none.
func DefaultWait() Wait {
	return Wait{Enabled: true, StableFor: 5 * time.Second, MaxFailures: 3, BlockedFor: 3 * time.Minute}
}
