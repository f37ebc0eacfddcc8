package appdef

import (
	"path"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

// assignWaves checks the apps against each other, and puts each in the wave after all that it depends on.
func (p *parser) assignWaves() {
	var ids []string
	apps := map[string]*member{}
	// appsAt gives the apps that an id stands for: one app, or all in a group.
	appsAt := map[string][]string{}
	for _, m := range p.members {
		if apps[m.Key] != nil {
			p.refuse(m.Origin, definition.Fields("id"), "%s is defined twice", m.Key)
		}
		ids, apps[m.Key] = append(ids, m.Key), m
		for id := m.Key; id != "/"; id = path.Dir(id) {
			appsAt[id] = append(appsAt[id], m.Key)
		}
	}
	for _, m := range p.members {
		if below := slices.IndexFunc(appsAt[m.Key], func(id string) bool { return id != m.Key }); below >= 0 {
			p.refuse(m.Origin, definition.Fields("id"), "%s cannot be both an app and the group of %s", m.Key, appsAt[m.Key][below])
		}
		p.warnOfNearMisses(m, apps, appsAt)
	}
	if len(p.faults) > 0 {
		return
	}
	dependenciesOf := func(key string) (needed []string) {
		for _, id := range apps[key].after {
			// An app that depends on its own group waits for the other apps in it.
			needed = append(needed, slices.DeleteFunc(slices.Clone(appsAt[id]), func(other string) bool { return other == key && id != key })...)
		}
		return needed
	}
	order, cycle := definition.DependencyOrder(ids, dependenciesOf)
	if cycle != nil {
		p.refuse(apps[cycle[0]].Origin, definition.Fields("dependencies"), "the dependencies form a cycle: %s", strings.Join(cycle, " -> "))
	}
	for _, key := range order {
		for _, other := range dependenciesOf(key) {
			apps[key].Wave = max(apps[key].Wave, apps[other].Wave+1)
		}
	}
}

// warnOfNearMisses catches "../db" for a sibling. Marathon resolves it from the group, and silently ignores an id that does not exist.
func (p *parser) warnOfNearMisses(m *member, apps map[string]*member, appsAt map[string][]string) {
	resolved := definition.At[nodes](m.Source, "dependencies")
	for i, written := range definition.At[nodes](m.Origin.Root, "dependencies") {
		id := definition.At[string](resolved[i])
		if appsAt[id] != nil {
			continue
		}
		for _, base := range []string{m.Key, path.Dir(m.Key)} {
			if meant := ResolveID(base, definition.At[string](written)); apps[meant] != nil {
				p.warn("Dependency lies outside the definition",
					"%s depends on %s, as Marathon resolves that relative id, so it does not wait for %s. Write the absolute id.", m.Key, id, meant)
			}
		}
	}
}
