// Package history plays seeded, random histories of releases and accidents, and checks each step against a model of
// the rules for rollbacks, plans and secrets. It imports nothing of the provider: a Driver runs Terraform, and reads
// the platform's own state.
package history

import (
	"fmt"
	"strings"
)

// Kind is what sort of thing an Object is.
type Kind int

// The kinds.
const (
	Service Kind = iota
	Job
	Disk
)

// The starts of the versions that cannot run. Any other version can.
const (
	Crash   = "crash"
	Missing = "missing"
	Refused = "refused"
)

// Placeholder is the Password of an object that takes Config.Secret.
const Placeholder = "((secret." + SecretName + "))"

// SecretName is the one key of secrets_wo.
const SecretName = "pw"

// Object is one part of a definition. A Disk has only a name, a wave and a size.
type Object struct {
	Name              string
	Kind              Kind
	Version           string
	Count, Wave, Size int
	// Password is an environment value that the app prints as it crashes: empty, Placeholder, or plain text.
	Password string
}

// Fault returns Crash, Missing or Refused, or "" for a version that runs.
func Fault(version string) string {
	if fault, _, bad := strings.Cut(version, "-"); bad {
		return fault
	}
	return ""
}

func (o Object) String() string {
	text := fmt.Sprintf("%s=%s", o.Name, o.Version)
	switch o.Kind {
	case Service:
		text += fmt.Sprintf(" x%d", o.Count)
	case Disk:
		text += fmt.Sprintf("%dG", o.Size)
	case Job:
	}
	if o.Wave != 0 {
		text += fmt.Sprintf(" wave %d", o.Wave)
	}
	return strings.TrimSpace(text + " " + o.Password)
}

// Config is one resource block.
type Config struct {
	Objects                           []Object
	Rollback, Redeploy, AllowDataLoss bool
	Secret                            string
	SecretVersion                     int
}

// Live is an object as the platform has it.
type Live struct {
	Kind              Kind
	Version, Password string
	Count, Size       int
	// Healthy is true if every instance runs this version, or the job has completed.
	Healthy bool
	// Down is true from Driver.Break until the next restart.
	Down bool
	// UID changes when the object is deleted and made again.
	UID string
	// Instances holds an id for each instance. It is empty where they keep changing, as in a crash loop.
	Instances []string
}

// Output is the text that a command left behind.
type Output struct {
	Errors, Warnings []string
	// Statuses holds each status and last_change in the plan or state.
	Statuses []string
	// Files holds all else: what was printed, the plan, the state and the private state.
	Files []string
}

// Plan is what Terraform said it would do. It failed if it has Errors.
type Plan struct {
	Output
	// Terraform is "no-op", "create", "update" or "replace".
	Terraform string
	// Action and Objects are from last_change, by the objects' names, and are empty in a no-op.
	Action  string
	Objects map[string]string
}

// Options vary a plan.
type Options struct {
	Replace bool
	// ImportID adds an import block.
	ImportID string
}

// Signal is a way to stop an apply.
type Signal string

// The signals.
const (
	CtrlC Signal = "Ctrl-C"
	Kill  Signal = "kill -9"
)

// Interruption stops an apply at a point from 1 to LastPoint, if it gets that far. The zero value does not.
type Interruption struct {
	Signal Signal
	Point  int
}

// LastPoint is the latest point of an Interruption.
const LastPoint = 9

// Result is how an apply ended.
type Result struct {
	Output
	Green, Interrupted bool
}

// Workspace is one resource, with a state of its own.
type Workspace interface {
	// Plan refreshes and plans, and saves no state.
	Plan(config Config, options Options) Plan
	// Apply applies the latest plan, also an empty one.
	Apply(stop Interruption) Result
	// ID returns the id in state, or "" if the resource is not there.
	ID() string
	SetTainted(tainted bool)
	// Forget is terraform state rm, and Import is terraform import.
	Forget()
	Import(id string) Output
}

// Platform reads and changes the server behind the provider's back.
type Platform interface {
	// Look returns every object by name.
	Look() map[string]Live
	// Settle returns once the objects that can run do.
	Settle()
	SetVersion(name, version string)
	Scale(name string, count int)
	Delete(name string)
}

// Driver is a platform, and what can happen on it.
type Driver struct {
	Platform
	// NewWorkspace is called once for each resource.
	NewWorkspace func() Workspace
	// Faults lists the bad versions that the platform can have.
	Faults []string
	// ManyObjects allows several objects, waves, jobs, disks, and a second resource.
	ManyObjects bool
	// Resizes allows a disk to change size.
	Resizes bool
	// Deleted, if set, names what was deleted since the last call. Look misses an object that one apply makes and deletes.
	Deleted func() []string
	// Break, if set, makes a service or job fail until it is restarted, with its definition unchanged.
	Break func(name string)
	// EditsFailing allows an edit by hand of an app that fails, or that makes it fail.
	EditsFailing bool
}
