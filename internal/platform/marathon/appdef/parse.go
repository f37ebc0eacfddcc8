package appdef

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
)

// maxMessages bounds the faults, and the warnings, of one definition.
const maxMessages = 8

// Parse reads apps, groups and arrays of them. Its objects are the apps, sorted by id.
func Parse(documents []definition.Document) (app.Spec, error) {
	var p parser
	for _, document := range documents {
		p.add(document, group{id: "/"})
	}
	if len(p.faults) == 0 && len(p.members) == 0 {
		return app.Spec{}, &definition.Error{Message: "the definition holds no app", Empty: true}
	}
	slices.SortStableFunc(p.members, func(a, b *member) int { return cmp.Compare(a.Key, b.Key) })
	if len(p.faults) == 0 {
		p.assignWaves()
	}
	if len(p.faults) > 0 {
		return app.Spec{}, errors.Join(p.faults...)
	}
	spec := app.Spec{KeyedPaths: p.nested || len(p.members) > 1, Warnings: p.warnings}
	for _, m := range p.members {
		spec.Objects = append(spec.Objects, m.Object)
	}
	return spec, nil
}

type parser struct {
	members  []*member
	nested   bool
	faults   []error
	warnings []app.Warning
}

// member is an app, with all it must wait for: its own dependencies and those of its groups.
type member struct {
	app.Object
	after []string
}

// group is what the apps in a group inherit.
type group struct {
	id    string
	after []string
}

func (p *parser) refuse(document definition.Document, path definition.Path, format string, args ...any) {
	if len(p.faults) < maxMessages {
		p.faults = append(p.faults, document.Errorf(path, format, args...))
	}
}

func (p *parser) warn(summary, format string, args ...any) {
	if len(p.warnings) < maxMessages {
		p.warnings = append(p.warnings, app.Warning{Summary: summary, Detail: fmt.Sprintf(format, args...)})
	}
}

func (p *parser) add(document definition.Document, parent group) {
	if _, isArray := document.Root.(nodes); isArray {
		p.nested = true
		p.each(document, nil, func(item definition.Document) { p.add(item, parent) })
		return
	}
	root := definition.At[object](document.Root)
	_, hasApps := root["apps"]
	_, hasGroups := root["groups"]
	switch {
	case root["app"] != nil && len(root) == 1:
		p.addApp(document.Sub(definition.Fields("app")), parent)
	case (hasApps || hasGroups || root["pods"] != nil) && root["cmd"] == nil && root["args"] == nil && root["container"] == nil:
		p.addGroup(document, parent)
	default:
		p.addApp(document, parent)
	}
}

func (p *parser) each(document definition.Document, path definition.Path, visit func(definition.Document)) {
	node, _ := definition.Get(document.Root, path)
	items, isList := node.(nodes)
	if !isList && node != nil {
		p.refuse(document, path, "must be a list, not %s", definition.TypeName(node))
	}
	for i := range items {
		visit(document.Sub(path.Index(i)))
	}
}

// resolve returns the absolute form of the id at a path, or "" after a fault.
func (p *parser) resolve(document definition.Document, path definition.Path, base string) string {
	node, _ := definition.Get(document.Root, path)
	written, isText := node.(string)
	switch err := checkID(written); {
	case node == nil:
		p.refuse(document, path, "is required")
	case !isText:
		p.refuse(document, path, "%v", str.Mismatch(node))
	case written == "":
		p.refuse(document, path, "must not be empty")
	case err != nil:
		p.refuse(document, path, "%v", err)
	default:
		return ResolveID(base, written)
	}
	return ""
}

func (p *parser) ownID(document definition.Document, parent group) string {
	id := p.resolve(document, definition.Fields("id"), parent.id)
	if id != "" && !InGroup(id, parent.id) {
		p.refuse(document, definition.Fields("id"), "%s lies outside its group, %s", id, parent.id)
		return ""
	}
	return id
}

func (p *parser) dependencies(document definition.Document, base string) []string {
	var ids []string
	p.each(document, definition.Fields("dependencies"), func(item definition.Document) {
		if id := p.resolve(item, nil, base); id != "" {
			ids = append(ids, id)
		}
	})
	return ids
}

func (p *parser) addGroup(document definition.Document, parent group) {
	p.nested = true
	root, isObject := document.Root.(object)
	if !isObject {
		p.refuse(document, nil, "a group must be a mapping, not %s", definition.TypeName(document.Root))
		return
	}
	self := group{id: parent.id}
	if root["id"] != nil || parent.id != "/" {
		if self.id = p.ownID(document, parent); self.id == "" {
			return
		}
	}
	self.after = slices.Concat(parent.after, p.dependencies(document, self.id))
	for _, key := range slices.Sorted(maps.Keys(root)) {
		switch value := root[key]; {
		case value == nil, slices.Contains([]string{"id", "apps", "groups", "dependencies", "version"}, key):
		case key == "pods" && !definition.Equal(value, nodes{}):
			p.refuse(document, definition.Fields(key), "a group cannot deploy pods; give each an appdeploy_marathon_pod")
		case key != "pods" && value != false:
			p.warn("Group setting is not applied: "+self.id, "Only the apps of %s are written, one by one, so its %s has no effect.", self.id, definition.Fields(key))
		}
	}
	p.each(document, definition.Fields("apps"), func(item definition.Document) { p.addApp(item, self) })
	p.each(document, definition.Fields("groups"), func(item definition.Document) { p.addGroup(item, self) })
}

func (p *parser) addApp(document definition.Document, parent group) {
	root, isObject := document.Root.(object)
	if !isObject {
		p.refuse(document, nil, "a Marathon app must be a mapping, not %s", definition.TypeName(document.Root))
		return
	}
	if root["containers"] != nil {
		p.refuse(document, definition.Fields("containers"), "%s is a Marathon pod, which needs appdeploy_marathon_pod",
			ResolveID(parent.id, app.Clean(definition.At[string](root, "id"), 200)))
		return
	}
	id := p.ownID(document, parent)
	if id == "" {
		return
	}
	if err := CheckAppID(id); err != nil {
		p.refuse(document, definition.Fields("id"), "%v", err)
	}
	after := p.dependencies(document, parent.id)
	source := withAbsoluteIDs(root, id, after)

	// An app with output keys was pasted from a server's answer.
	r := reader{printed: slices.ContainsFunc(outputKeys, func(key string) bool { return root[key] != nil })}
	normal := r.normalize(source)
	p.report(&r, document, id)
	p.members = append(p.members, &member{
		Object: app.Object{Key: id, Source: repairSource(source, normal), Normal: normal, Origin: document},
		after:  slices.Concat(after, parent.after),
	})
}

// report takes over what a reader has found in one app or pod.
func (p *parser) report(r *reader, document definition.Document, id string) {
	p.faults = append(p.faults, r.Errors(document, maxMessages-len(p.faults))...)
	if len(r.Unknown) > 0 {
		p.warn("Marathon does not know some keys", "In %s: %s. Marathon silently drops unknown keys, so check their spelling and place.", id, schema.Summary(r.Unknown))
	}
	if len(r.discarded) > 0 {
		p.warn("Marathon discards some values", "In %s: %s. Marathon does not store them there, so they are not compared.", id, schema.Summary(r.discarded))
	}
}

// withAbsoluteIDs is needed because each app is sent alone, and releases differ in how they resolve relative ids.
func withAbsoluteIDs(written object, id string, dependencies []string) object {
	source := maps.Clone(written)
	source["id"] = id
	if written["dependencies"] != nil {
		resolved := nodes{}
		for _, dependency := range dependencies {
			resolved = append(resolved, dependency)
		}
		source["dependencies"] = resolved
	}
	return source
}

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
