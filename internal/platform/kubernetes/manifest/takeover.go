package manifest

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

// Takeover returns the managedFields that a live object needs before the body
// is applied, or false if its own will do. An apply removes only what we alone
// own, so whatever the plan removes must first become ours: fields that kubectl
// wrote before an import, drift that replaced a declared value, and defaults
// that exclude the new choice.
func Takeover(live, body definition.Object, differences []definition.Difference) (definition.List, bool) {
	entries, _ := definition.Clone(itemsAt(live, "metadata", "managedFields")).(definition.List)
	t := takeover{live: live, body: body}
	for entry := range objectsAt(entries) {
		t.managers = append(t.managers, managerOf(entry))
	}
	if t.ours = ourFields(t.managers); t.ours == nil {
		t.ours = fieldSet{}
		entries = append(entries, definition.Object{
			"manager": FieldManager, "operation": "Apply", "apiVersion": body["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": t.ours,
		})
	}
	for _, difference := range differences {
		if difference.Kind == definition.Removed || difference.To == nil {
			t.claimRemoved(difference.Path)
		} else if items, isList := definition.Items(difference.From); isList {
			t.claimItems(difference.Path, items)
		}
	}
	for _, strategy := range []string{"strategy", "updateStrategy"} {
		if rollsOut(KeyOf(body)) && !rolls(objectAt(body, "spec", strategy)) {
			t.claimRemoved(definition.Fields("spec", strategy, "rollingUpdate"))
		}
	}
	// kubectl's record would go stale, and holds a Secret's values in the clear. Some of our own marks are set by a patch.
	for name := range objectAt(live, "metadata", "annotations") {
		if name == lastAppliedAnnotation || strings.HasPrefix(name, ownAnnotationPrefix) {
			t.claimRemoved(definition.Fields("metadata", "annotations", name))
		}
	}
	return slices.DeleteFunc(entries, func(entry definition.Node) bool { return len(objectAt(entry, "fieldsV1")) == 0 }), t.needed
}

type takeover struct {
	live, body definition.Object
	managers   []manager
	ours       fieldSet
	needed     bool
}

// position is one place in the live object and in the body, which may lack it.
type position struct {
	at         location
	keys       []string // the way in a field set
	live, body definition.Node
	place      *slot
}

func (t *takeover) root() position {
	return position{live: t.live, body: t.body, place: slotOf(t.body)}
}

// down follows a step of a normal form's path. It fails inside an atomic value, which an apply replaces anyway.
func (p position) down(step definition.Step) (position, bool) {
	var next position
	var way hop
	var key string
	switch {
	case p.place.atomic() || step.Kind == definition.IndexStep:
		return position{}, false
	case step.Kind == definition.FieldStep:
		next = position{live: objectAt(p.live)[step.Field], body: objectAt(p.body)[step.Field], place: p.place.child(step.Field)}
		way, key = hop{name: step.Field}, "f:"+step.Field
	default:
		match := definition.Object{}
		for _, condition := range step.Match {
			match[condition.Field] = condition.Value
		}
		identity := p.place.identity(match)
		next = position{live: p.place.byIdentity(p.live)[identity], body: p.place.byIdentity(p.body)[identity], place: p.place.item()}
		for _, name := range p.place.keys {
			match[name] = objectAt(next.live)[name]
		}
		way, key = hop{item: next.live}, "k:"+string(definition.Marshal(match))
	}
	next.at, next.keys = append(slices.Clip(p.at), way), append(slices.Clip(p.keys), key)
	return next, next.live != nil
}

// claimRemoved claims the outermost thing on a path that the body drops as a whole.
func (t *takeover) claimRemoved(path definition.Path) {
	here := t.root()
	for i, step := range path {
		var found bool
		if here, found = here.down(step); !found {
			return
		}
		// Maps, keyed lists and plain structs stay for the sake of what others put in them.
		goesWhole := i == len(path)-1 || here.place.pointer || here.place.atomic() || step.Kind == definition.MatchStep
		if here.body == nil && goesWhole {
			t.claim(here)
			return
		}
	}
}

// claimItems claims the items that leave a list that the server merges and the normal form does not key.
func (t *takeover) claimItems(path definition.Path, declared definition.List) {
	here := t.root()
	for _, step := range path {
		var found bool
		if here, found = here.down(step); !found {
			return
		}
	}
	for _, owner := range t.managers {
		for key := range here.at.in(owner.fields) {
			selected := func(item definition.Node) bool { return selects(key, item) }
			index := slices.IndexFunc(itemsAt(here.live), selected)
			if index >= 0 && slices.ContainsFunc(declared, selected) && !slices.ContainsFunc(itemsAt(here.body), selected) {
				t.claim(position{at: append(slices.Clip(here.at), hop{item: itemsAt(here.live)[index]}), keys: append(slices.Clip(here.keys), key)})
			}
		}
	}
}

func (t *takeover) claim(target position) {
	for _, owner := range t.managers {
		if !owner.isOurs() && release(owner.fields, target.at) {
			t.needed = true
		}
	}
	fields := t.ours
	for i, next := range target.at {
		key, owned := next.keyIn(fields)
		if !owned {
			key, t.needed = target.keys[i], true
			fields[key] = fieldSet{}
		}
		fields = objectAt(fields, key)
	}
	// Owning only some fields of an item would leave the item.
	if last := target.keys[len(target.keys)-1]; strings.HasPrefix(last, "k:") && len(fields) > 0 && fields["."] == nil {
		fields["."], t.needed = fieldSet{}, true
	}
}

// release takes a location out of a field set, and with it the parents that held nothing else.
func release(fields fieldSet, at location) bool {
	key, owned := at[0].keyIn(fields)
	if !owned || len(at) > 1 && !release(objectAt(fields, key), at[1:]) {
		return false
	}
	if len(at) == 1 || len(objectAt(fields, key)) == 0 {
		delete(fields, key)
	}
	return true
}
