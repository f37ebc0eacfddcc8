package queues

import (
	"cmp"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/hadoopconf"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// Placement records where YARN put an application. A placement rule may pick another queue than the one asked for, so
// only a later change shows that someone has moved the application.
type Placement struct {
	Application string `json:"application,omitempty"`
	// Asked is the normalized queue of the definition that the application was launched from.
	Asked string `json:"asked,omitempty"`
	// Given is the queue that YARN chose for it, Current the one it was last seen in, and MovedTo the last that someone moved it to.
	Given   string `json:"given,omitempty"`
	Current string `json:"current,omitempty"`
	MovedTo string `json:"moved_to,omitempty"`
	// Movable is false once the application has ended.
	Movable bool `json:"movable,omitempty"`
}

// Observe takes in an application, which is nil if YARN does not show it, and the normalized queue that it asked for.
func (p *Placement) Observe(application *yarnapi.Application, asked string) {
	// YARN has not chosen a queue before the application is accepted.
	p.Movable = application != nil && (application.State == yarnapi.StateAccepted || application.State == yarnapi.StateRunning)
	if !p.Movable {
		return
	}
	// A service that is launched again goes to the queue of its stored Yarnfile, which no move changes.
	if p.Application != application.ID {
		p.Application, p.Asked, p.Given = application.ID, asked, application.Queue
	}
	if p.Current = application.Queue; p.Current != p.Given {
		p.MovedTo = p.Current
	}
}

// LiveQueue returns the queue for the live definition of an application that has been moved, in the declared spelling if that fits.
func (p Placement) LiveQueue(declared string) string {
	switch target, _ := p.Target(declared); {
	case target == p.Current:
		return declared
	case p.Current == p.Given:
		return p.Asked
	}
	return hadoopconf.Queue(p.Current)
}

// Target returns the queue in which a definition with this one belongs, and whether the application has been there.
func (p Placement) Target(queue string) (target string, known bool) {
	switch normal := hadoopconf.Queue(queue); {
	case p.Application != "" && normal == p.Asked:
		return p.Given, true
	// A definition may name a nested queue by its last name alone.
	case p.MovedTo != "" && (normal == hadoopconf.Queue(p.MovedTo) || strings.HasSuffix(p.MovedTo, "."+queue)):
		return p.MovedTo, true
	}
	return cmp.Or(queue, "default"), false
}

// Split takes out of a definition's differences a change of queue that only undoes or confirms someone's move, which
// needs no restart. moves is true if the application has to be moved for it.
func (p Placement) Split(differences []definition.Difference) (others []definition.Difference, moves bool) {
	for _, difference := range differences {
		if target, known := p.Target(definition.At[string](difference.To)); known && p.MovedTo != "" && difference.Path.Is("queue") {
			moves = p.Movable && target != p.Current
		} else {
			others = append(others, difference)
		}
	}
	return others, moves
}
