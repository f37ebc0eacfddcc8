package lifecycle

import (
	"slices"
	"sync"
	"sync/atomic"

	"terraform-provider-appdeploy/internal/app"
)

// run is what the resources of one Terraform run know of each other.
type run struct {
	// owners maps a cluster's address and an id to the owner token of the resource that holds it.
	owners sync.Map
	// takeovers maps a cluster's address and an object's key to the owner token of the moved resource that takes it over.
	takeovers sync.Map
	// locks maps an object's key to its *sync.Mutex.
	locks sync.Map

	// refreshed holds the resources that have been read, and deleted those that the first half of a replace has deleted.
	refreshed, deleted predecessors
}

// register refuses an app that another resource in this run has in its state, as after two imports.
func (c *run) register(state State) error {
	owner, _ := c.owners.LoadOrStore([2]string{state.Record.Address, state.ID}, state.Record.Owner)
	if owner == state.Record.Owner {
		return c.checkTakeovers(state.Record.Address, state.ID, state.Record.Owner)
	}
	return &Error{
		Summary: "Two resources manage " + nameOf(state.ID),
		Detail: "Each would undo the other's changes. Keep one, and drop the other with terraform state rm " +
			"before you remove it from the configuration, so that the app is not destroyed.",
	}
}

// lock holds the keys from the check that they are free until they are written.
func (c *run) lock(keys []string) (unlock func()) {
	held := make([]*sync.Mutex, len(keys))
	for i, key := range slices.Sorted(slices.Values(keys)) {
		entry, _ := c.locks.LoadOrStore(key, &sync.Mutex{})
		held[i], _ = entry.(*sync.Mutex)
		held[i].Lock()
	}
	return func() {
		for _, mutex := range held {
			mutex.Unlock()
		}
	}
}

// predecessor is a resource that a create may be replacing.
type predecessor struct {
	State
	// spec is its definition, and kept what its delete has left on the platform.
	spec, kept app.Spec
	// before is the look just before its delete. It is zero if the app could not be read.
	before look
	// inherited is true once a create has taken its place.
	inherited atomic.Bool
}

// predecessors finds a resource by the keys of its objects, since Terraform does not tell a create what it replaces.
type predecessors struct {
	mutex sync.Mutex
	byKey map[string]*predecessor
}

func (p *predecessors) add(resource *predecessor, keys []string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.byKey == nil {
		p.byKey = map[string]*predecessor{}
	}
	for _, key := range keys {
		if !slices.Contains(resource.TakenOver, key) {
			p.byKey[key] = resource
		}
	}
}

// find returns the resource that has most of these objects, or nil. Several may share one, such as a Namespace.
func (p *predecessors) find(keys []string) (best *predecessor) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	counts := map[*predecessor]int{}
	for _, key := range keys {
		if resource := p.byKey[key]; resource != nil {
			if counts[resource]++; counts[resource] > counts[best] {
				best = resource
			}
		}
	}
	return best
}
