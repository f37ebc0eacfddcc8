package appdef

import (
	"path"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

// arrange checks the apps against each other, and puts each in the wave after all that it depends on.
func (p *parser) arrange() {
	order := ordering{parser: p, apps: map[string]*member{}, groups: map[string][]*member{}, placed: map[*member]bool{}}
	for _, m := range p.members {
		if order.apps[m.Key] != nil {
			p.refuse(m.Origin, definition.Fields("id"), "%s is defined twice", m.Key)
		}
		order.apps[m.Key] = m
		for id := path.Dir(m.Key); id != "/"; id = path.Dir(id) {
			order.groups[id] = append(order.groups[id], m)
		}
	}
	for _, m := range p.members {
		if below := order.groups[m.Key]; below != nil {
			p.refuse(m.Origin, definition.Fields("id"), "%s cannot be both an app and the group of %s", m.Key, below[0].Key)
		}
	}
	for _, m := range p.members {
		if len(p.faults) == 0 {
			order.place(m, nil)
			order.warnOfNearMisses(m)
		}
	}
}

type ordering struct {
	*parser
	apps   map[string]*member
	groups map[string][]*member
	placed map[*member]bool
}

// place follows the dependencies depth first. waiting lists the apps that led here.
func (o ordering) place(m *member, waiting []string) {
	if o.placed[m] || len(o.faults) > 0 {
		return
	}
	if start := slices.Index(waiting, m.Key); start >= 0 {
		o.refuse(m.Origin, definition.Fields("dependencies"), "the dependencies form a cycle: %s -> %s", strings.Join(waiting[start:], " -> "), m.Key)
		return
	}
	waiting = append(waiting, m.Key)
	for _, id := range m.after {
		needed := o.groups[id]
		if single := o.apps[id]; single != nil {
			needed = []*member{single}
		}
		for _, other := range needed {
			if other != m || id == m.Key {
				o.place(other, waiting)
				m.Wave = max(m.Wave, other.Wave+1)
			}
		}
	}
	o.placed[m] = true
}

// warnOfNearMisses catches "../db" for a sibling. Marathon reads it from the group, finds nothing, and says nothing.
func (o ordering) warnOfNearMisses(m *member) {
	resolved := definition.At[nodes](m.Source, "dependencies")
	for i, written := range definition.At[nodes](m.Origin.Root, "dependencies") {
		id := definition.At[string](resolved[i])
		if o.apps[id] != nil || o.groups[id] != nil {
			continue
		}
		for _, base := range []string{m.Key, path.Dir(m.Key)} {
			if meant := ResolveID(base, definition.At[string](written)); o.apps[meant] != nil {
				o.warn("Dependency lies outside the definition",
					"%s depends on %s, as Marathon resolves that relative id, so it does not wait for %s. Write the absolute id.", m.Key, id, meant)
			}
		}
	}
}
