// Package queues predicts whether YARN's scheduler would take an application, and knows where a running one belongs.
// It calls no server.
package queues

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// Container is one size of container that an application asks for.
type Container struct {
	// Path is where the definition gives the size.
	Path string
	yarnapi.Size
}

// Request is what an application asks of the scheduler.
type Request struct {
	User string
	// Queue is as the definition spells it, and empty for the default one.
	Queue      string
	Containers []Container
}

// branch is a queue with its parents, the root first.
type branch []yarnapi.Queue

func (b branch) queue() yarnapi.Queue { return b[len(b)-1] }

func (b branch) path() string {
	names := make([]string, len(b))
	for i, queue := range b {
		names[i] = queue.QueueName
	}
	return strings.Join(names, ".")
}

// withDescendants lists the branch and all that lie below it.
func (b branch) withDescendants() []branch {
	all := []branch{b}
	for _, child := range b.queue().Queues.Queue {
		all = append(all, append(slices.Clip(b), child).withDescendants()...)
	}
	return all
}

// CheckCluster refuses a container that no queue can give.
func (r Request) CheckCluster(root yarnapi.Queue) error {
	return r.checkSizes(root.MaximumAllocation, "the cluster allows one container")
}

// CheckQueue says why the queue would not run the application. enforcesACLs is asked only if they leave the user out.
func (r Request) CheckQueue(root yarnapi.Queue, enforcesACLs func() bool) error {
	found, err := r.find(root)
	if found == nil {
		return err
	}
	switch queue, name := found.queue(), found.path(); {
	case !queue.IsLeaf():
		return fmt.Errorf("queue: %s is a parent queue, and only a leaf takes applications", name)
	case queue.State != "" && queue.State != "RUNNING":
		return fmt.Errorf("queue: %s is %s, and takes no new application", name, queue.State)
	case !slices.ContainsFunc(found, func(q yarnapi.Queue) bool { return q.MayAdmit(r.User) }) && enforcesACLs():
		return fmt.Errorf("queue: the ACLs of %s do not let %s submit applications", name, r.User)
	default:
		return r.checkSizes(queue.MaximumAllocation, "queue "+name+" allows one container")
	}
}

// CheckRoom finds a container that is larger than its whole queue. YARN accepts that, and the cluster may yet grow.
func (r Request) CheckRoom(root yarnapi.Queue) error {
	found, _ := r.find(root)
	if found == nil {
		return nil
	}
	// By default the scheduler does not count cores.
	return r.checkSizes(yarnapi.Size{Memory: found.queue().MaxEffectiveCapacity.Memory}, "all of queue "+found.path()+" holds now")
}

// find returns nil without an error where the submission may create its queue, or the scheduler does not list its queues.
func (r Request) find(root yarnapi.Queue) (branch, error) {
	name := cmp.Or(r.Queue, "default")
	var matches []branch
	var leaves []string
	creatable := len(root.Queues.Queue) == 0 || root.CreatesChildren()
	for _, b := range (branch{root}).withDescendants() {
		queue := b.queue()
		// The CapacityScheduler takes a full path or a last name, and nothing in between.
		if name == b.path() || name == queue.QueueName {
			matches = append(matches, b)
		}
		if queue.IsLeaf() {
			leaves = append(leaves, b.path())
		}
		// The usual placement rule creates a queue that is named after the user.
		below := strings.HasPrefix(name, b.path()+".") || strings.HasPrefix(name, queue.QueueName+".") || name == r.User
		creatable = creatable || below && queue.CreatesChildren()
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return nil, fmt.Errorf("queue: %s may be %s or %s; give the full path", name, matches[0].path(), matches[1].path())
	case creatable:
		return nil, nil
	}
	slices.Sort(leaves)
	const mostListed = 12
	if len(leaves) > mostListed {
		leaves = append(leaves[:mostListed], "...")
	}
	return nil, fmt.Errorf("queue: YARN has no queue named %s. It has %s", name, strings.Join(leaves, ", "))
}

func (r Request) checkSizes(limit yarnapi.Size, what string) error {
	var faults []error
	for _, container := range r.Containers {
		if limit.Memory > 0 && container.Memory > limit.Memory {
			faults = append(faults, fmt.Errorf("%s: %d MB is more than the %d MB that %s", container.Path, container.Memory, limit.Memory, what))
		}
		if limit.VCores > 0 && container.VCores > limit.VCores {
			faults = append(faults, fmt.Errorf("%s: %d cores are more than the %d that %s", container.Path, container.VCores, limit.VCores, what))
		}
	}
	return errors.Join(faults...)
}
