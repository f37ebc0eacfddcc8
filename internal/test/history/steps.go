package history

import (
	"fmt"
	"slices"
)

const maxObjects = 5

// step is one thing that a user or an accident does. It returns false if it cannot happen now.
type step struct {
	name   string
	weight int
	play   func(p *player, r *resource) bool
}

var steps = []step{
	{"good release", 5, func(p *player, r *resource) bool { p.mend(r); return p.release(r, "") }},
	{"bad release", 8, func(p *player, r *resource) bool { return p.release(r, pick(p, p.Faults)) }},
	{"rerun", 3, func(p *player, r *resource) bool { return p.deploy(r) }},
	{"revert", 1, (*player).revert},
	{"scale", 1, (*player).scale},
	{"settings", 3, (*player).changeSettings},
	{"hotfix", 4, (*player).hotfix},
	{"accident", 4, (*player).accident},
	{"taint", 1, (*player).taint},
	{"replace", 1, func(p *player, r *resource) bool { p.apply(r, Options{Replace: true}, p.interruption()); return true }},
	{"import", 2, (*player).reimport},
	{"import failing", 1, (*player).importFailing},
	{"secret", 3, (*player).changeSecret},
	{"add", 3, (*player).add},
	{"remove", 2, (*player).remove},
	{"resize", 3, (*player).resize},
	{"move", 1, (*player).move},
}

func (p *player) step() {
	var weighted []step
	for _, s := range steps {
		weighted = append(weighted, slices.Repeat([]step{s}, s.weight)...)
	}
	for {
		// Most steps go to the first resource, so that its history gets long.
		r, s := p.resources[0], pick(p, weighted)
		if p.oneIn(4) {
			r = pick(p, p.resources)
		}
		if s.play(p, r) {
			p.Seen[s.name]++
			return
		}
	}
}

func pick[T any](p *player, from []T) T { return from[p.random.IntN(len(from))] }

func (p *player) oneIn(n int) bool { return p.random.IntN(n) == 0 }

func (p *player) next(prefix string) string {
	p.serial++
	return fmt.Sprint(prefix, p.serial)
}

func (p *player) version(fault string) string {
	if fault == "" {
		return p.next("v")
	}
	return p.next(fault + "-")
}

// password shares no long piece with another, so that hiding one does not hide the next by chance.
func (p *player) password(known *[]string, length int) string {
	const letters = "abcdefghjkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ"
	value := make([]byte, length)
	for i := range value {
		value[i] = pick(p, []byte(letters))
	}
	*known = append(*known, string(value))
	return string(value)
}

func (p *player) newObject(r *resource, kind Kind) Object {
	object := Object{Kind: kind, Name: p.next([]string{"web", "job", "disk"}[kind])}
	p.owners[object.Name] = r
	if p.ManyObjects {
		object.Wave = p.random.IntN(2)
	}
	if kind == Disk {
		object.Size = 2
		return object
	}
	object.Version, object.Count = p.version(""), 1
	switch p.random.IntN(3) {
	case 0:
		object.Password = Placeholder
	case 1:
		object.Password = p.password(&p.plain, 8+p.random.IntN(8))
	}
	return object
}

func (p *player) addResource(name string) {
	r := &resource{name: name, workspace: p.NewWorkspace(), mayLackGood: true, unsaved: map[string]bool{}, touched: map[string]bool{}}
	r.config = Config{
		Objects: []Object{p.newObject(r, Service)}, Secret: p.password(&p.writeOnly, 16), SecretVersion: 1,
		Rollback: !p.oneIn(4), Redeploy: p.oneIn(4), AllowDataLoss: p.oneIn(2) && p.ManyObjects,
	}
	for _, kind := range []Kind{Service, Job, Disk} {
		if p.ManyObjects && p.oneIn(2) {
			r.config.Objects = append(r.config.Objects, p.newObject(r, kind))
		}
	}
	if p.oneIn(4) {
		r.config.Objects[0].Version = p.version(pick(p, p.Faults))
	}
	p.resources = append(p.resources, r)
	p.deploy(r)
}

// choose returns one of the declared objects of these kinds, or nil.
func (p *player) choose(r *resource, kinds ...Kind) *Object {
	for _, i := range p.random.Perm(len(r.config.Objects)) {
		if slices.Contains(kinds, r.config.Objects[i].Kind) {
			return &r.config.Objects[i]
		}
	}
	return nil
}

func (p *player) interruption() Interruption {
	if !p.oneIn(5) {
		return Interruption{}
	}
	return Interruption{pick(p, []Signal{CtrlC, Kill, Kill}), 1 + p.random.IntN(LastPoint)}
}

func (p *player) deploy(r *resource) bool {
	p.apply(r, Options{}, p.interruption())
	return true
}

// mend gives a new version to whatever does not run.
func (p *player) mend(r *resource) {
	live := p.Look()
	for i, object := range r.config.Objects {
		if Fault(object.Version) != "" || live[object.Name].Down {
			r.config.Objects[i].Version = p.version("")
		}
	}
}

func (p *player) release(r *resource, fault string) bool {
	if p.oneIn(2) {
		p.choose(r, Service, Job).Version = p.version("")
	}
	p.choose(r, Service, Job).Version = p.version(fault)
	return p.deploy(r)
}

// deployWithRelease applies an edit alone, or together with a bad release.
func (p *player) deployWithRelease(r *resource) bool {
	if p.oneIn(2) {
		return p.release(r, pick(p, p.Faults))
	}
	return p.deploy(r)
}

func (p *player) revert(r *resource) bool {
	if r.lastGreen == nil || slices.Equal(r.lastGreen, r.config.Objects) {
		return false
	}
	r.config.Objects = slices.Clone(r.lastGreen)
	return p.deploy(r)
}

func (p *player) scale(r *resource) bool {
	object := p.choose(r, Service)
	object.Count = object.Count%2 + 1
	return p.deployWithRelease(r)
}

func (p *player) changeSettings(r *resource) bool {
	r.config.Rollback, r.config.Redeploy, r.config.AllowDataLoss = !p.oneIn(3), p.oneIn(3), p.oneIn(2) && p.ManyObjects
	return p.deploy(r)
}

func (p *player) changeSecret(r *resource) bool {
	object := p.choose(r, Service, Job)
	switch object.Password {
	case "":
		return false
	case Placeholder:
		r.config.Secret, r.secretDue = p.password(&p.writeOnly, 16), p.oneIn(2)
		if r.secretDue {
			r.config.SecretVersion++
			r.secretRaised = true
		}
		p.note("%s: secrets_wo becomes %s, at version %d", r.name, r.config.Secret, r.config.SecretVersion)
	default:
		object.Password = p.password(&p.plain, 8+p.random.IntN(8))
	}
	return p.deployWithRelease(r)
}

func (p *player) add(r *resource) bool {
	if !p.ManyObjects || len(r.config.Objects) >= maxObjects {
		return false
	}
	r.config.Objects = append(r.config.Objects, p.newObject(r, pick(p, []Kind{Service, Job, Disk})))
	return p.deployWithRelease(r)
}

// takeOut removes an object from the definition, but never the first, which is a service.
func (p *player) takeOut(r *resource, kinds ...Kind) (Object, bool) {
	object := p.choose(r, kinds...)
	if object == nil || object == &r.config.Objects[0] {
		return Object{}, false
	}
	taken := *object
	r.config.Objects = slices.DeleteFunc(r.config.Objects, func(o Object) bool { return o.Name == taken.Name })
	return taken, true
}

func (p *player) remove(r *resource) bool {
	_, removed := p.takeOut(r, Service, Job, Disk)
	return removed && p.deployWithRelease(r)
}

func (p *player) resize(r *resource) bool {
	disk := p.choose(r, Disk)
	if disk == nil || !p.Resizes {
		return false
	}
	disk.Size = max(1, disk.Size+pick(p, []int{1, 1, 1, -1}))
	return p.deployWithRelease(r)
}
