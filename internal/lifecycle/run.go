package lifecycle

import (
	"slices"
	"sync"

	"terraform-provider-appdeploy/internal/app"
)

// run is what the resources of one Terraform run know of each other.
type run struct {
	// owners maps a cluster's address and an id to the owner token of the resource that holds it.
	owners sync.Map
	// locks maps an object's key to its *sync.Mutex.
	locks sync.Map

	mutex sync.Mutex
	// refreshed holds, by an object's key, the state of the resource that has it.
	refreshed map[string]*State
	// handovers are what the deletes of replaces have kept, until their creates take it.
	handovers []handover
}

type handover struct {
	predecessor State
	kept        app.Spec
}

// register refuses an app that another resource in this run has in its state, as after two imports.
func (c *run) register(state State) error {
	owner, _ := c.owners.LoadOrStore([2]string{state.Record.Address, state.ID}, state.Record.Owner)
	if owner == state.Record.Owner {
		return nil
	}
	return &Error{
		Summary: "Two resources manage " + nameOf(state.ID),
		Detail: "Each would undo the other's changes. Keep one, and drop the other with terraform state rm " +
			"before you remove it from the configuration, so that the app is not destroyed.",
	}
}

// lock holds the keys from the check that they are free until they are written.
func (c *run) lock(keys []string) (unlock func()) {
	var held []*sync.Mutex
	for _, key := range slices.Sorted(slices.Values(keys)) {
		entry, _ := c.locks.LoadOrStore(key, &sync.Mutex{})
		if mutex, ok := entry.(*sync.Mutex); ok {
			mutex.Lock()
			held = append(held, mutex)
		}
	}
	return func() {
		for _, mutex := range held {
			mutex.Unlock()
		}
	}
}

func (c *run) noteRefreshed(state *State, keys []string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.refreshed == nil {
		c.refreshed = map[string]*State{}
	}
	for _, key := range keys {
		if !slices.Contains(state.TakenOver, key) {
			c.refreshed[key] = state
		}
	}
}

// predecessorOf returns the resource that has most of these objects. Several may share one, such as a Namespace.
func (c *run) predecessorOf(keys []string) (State, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var best *State
	counts := map[*State]int{}
	for _, key := range keys {
		if state := c.refreshed[key]; state != nil {
			if counts[state]++; counts[state] > counts[best] {
				best = state
			}
		}
	}
	if best == nil {
		return State{}, false
	}
	return *best, true
}

func (c *run) handOver(predecessor State, kept app.Spec) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.handovers = append(c.handovers, handover{predecessor, kept})
}

// inherit takes the handover that has most of these objects.
func (c *run) inherit(keys []string) (predecessor State, kept app.Spec, found bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	best, most := 0, 0
	for i, offer := range c.handovers {
		if shared := len(offer.kept.Objects) - len(without(offer.kept, keys).Objects); shared > most {
			best, most = i, shared
		}
	}
	if most == 0 {
		return State{}, app.Spec{}, false
	}
	taken := c.handovers[best]
	c.handovers = slices.Delete(c.handovers, best, best+1)
	return taken.predecessor, taken.kept, true
}
