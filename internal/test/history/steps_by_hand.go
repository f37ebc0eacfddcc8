package history

import (
	"maps"
	"slices"
)

// liveService returns a declared service that exists, or nil.
func (p *player) liveService(r *resource) *Object {
	object := p.choose(r, Service)
	if _, exists := p.Look()[object.Name]; !exists {
		return nil
	}
	return object
}

// hotfix changes a version by hand, and mostly commits it.
func (p *player) hotfix(r *resource) bool {
	object := p.liveService(r)
	if object == nil || !p.Look()[object.Name].Healthy && !p.EditsFailing {
		return false
	}
	version := p.version("")
	p.note("by hand: %s=%s", object.Name, version)
	p.SetVersion(object.Name, version)
	p.Settle()
	if p.oneIn(4) {
		return true
	}
	object.Version = version
	return p.oneIn(4) || p.deploy(r)
}

func (p *player) accident(r *resource) bool {
	object := p.liveService(r)
	if object == nil {
		return false
	}
	live := p.Look()[object.Name]
	switch kind := p.random.IntN(4); {
	case kind == 0 && (live.Healthy || p.EditsFailing):
		p.note("by hand: %s x%d", object.Name, live.Count%3+1)
		p.Scale(object.Name, live.Count%3+1)
	case kind == 1:
		p.note("by hand: delete %s", object.Name)
		p.Delete(object.Name)
		r.incomplete = true
	case kind == 2 && p.EditsFailing:
		version := p.version(Crash)
		p.note("by hand: %s=%s", object.Name, version)
		p.SetVersion(object.Name, version)
	case kind == 3 && p.Break != nil && live.Healthy:
		if job := p.choose(r, Job); job != nil && p.Look()[job.Name].Healthy && p.oneIn(2) {
			object = job
		}
		p.note("%s goes down until it is restarted", object.Name)
		p.Break(object.Name)
	default:
		return false
	}
	p.Settle()
	return true
}

func (p *player) taint(r *resource) bool {
	if !p.markTainted(r) {
		return false
	}
	return p.deploy(r)
}

func (p *player) markTainted(r *resource) bool {
	if r.workspace.ID() == "" {
		return false
	}
	p.note("%s: taint", r.name)
	r.workspace.SetTainted(true)
	r.taintedByHand = true
	return true
}

func (p *player) forget(r *resource) {
	if r.workspace.ID() != "" {
		p.note("%s: state rm", r.name)
		r.workspace.Forget()
	}
	for name := range p.owned(r, p.Look()) {
		r.unsaved[name] = true
	}
	r.mayLackGood, r.taintedByHand, r.secretDue = true, false, false
}

// reimport loses the state, and adopts the app again: by terraform import, or by the block that the next apply prints.
func (p *player) reimport(r *resource) bool {
	id := r.workspace.ID()
	if id == "" {
		return false
	}
	whole := slices.Equal(r.lastGreen, r.lastTried) && len(r.touched) == 0 && len(r.unsaved) == 0 && !r.incomplete
	p.forget(r)
	if whole && p.oneIn(2) {
		p.note("%s: import %s", r.name, id)
		output := r.workspace.Import(id)
		if p.checkLeaks(output); len(output.Errors) > 0 {
			p.breach(GoesOn, "the import failed: %s", output.Errors)
		}
		own := p.owned(r, p.Look())
		r.adopted(r.lastGreen, own)
		r.sawRunning(own, true)
	}
	return p.deployWithRelease(r)
}

// importFailing leaves a crashing app without state, as kill -9 in its create does, and reruns the same definition.
func (p *player) importFailing(r *resource) bool {
	rollback := r.config.Rollback
	p.mend(r)
	r.config.Rollback, p.choose(r, Service).Version = false, p.version(Crash)
	p.apply(r, Options{}, Interruption{})
	r.config.Rollback = rollback
	p.forget(r)
	return p.deploy(r)
}

// adopted notes an import of those of the objects that exist.
func (r *resource) adopted(objects []Object, own map[string]Live) {
	r.lastTried = slices.Clone(objects)
	maps.DeleteFunc(r.unsaved, func(name string, _ bool) bool { return find(objects, name) != nil })
	r.mustWait = anyLive(own, isUnhealthy)
}

// move hands a service to the other resource. Either the old one deletes it first, or the new one imports and
// changes it, and the old one must then leave it alone, also in a replace.
func (p *player) move(from *resource) bool {
	if !p.ManyObjects {
		return false
	}
	if len(p.resources) == 1 {
		p.addResource("b")
	}
	to := p.resources[1-slices.Index(p.resources, from)]
	p.mend(from)
	p.mend(to)
	if !p.apply(from, Options{}, Interruption{}) {
		return true
	}
	object, taken := p.takeOut(from, Service)
	if !taken {
		return true
	}
	byImport := p.oneIn(2)
	if !byImport {
		p.apply(from, Options{}, Interruption{})
	}
	p.note("%s moves from %s to %s", object.Name, from.name, to.name)
	object.Version = p.version("")
	p.owners[object.Name], to.unsaved[object.Name] = to, byImport
	to.config.Objects = append(to.config.Objects, object)
	p.apply(to, Options{}, Interruption{})
	if byImport {
		if p.oneIn(2) {
			p.markTainted(from)
		}
		p.apply(from, Options{}, Interruption{})
	}
	return true
}
