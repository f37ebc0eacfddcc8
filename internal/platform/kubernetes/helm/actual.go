package helm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// actualValues gives an apply's pass its real values. What runs comes first, then what the record has, and only then a new draw.
type actualValues struct {
	// given is secrets_wo, and kept holds the generated values that exist already, by placeholder.
	given, kept secrets.Values
	calls       map[string]drawn
	// running holds, by call and field, the values that the live objects have.
	running map[string]map[string]string
	// recorded and draws hold results as JSON, by call and inputs: those of earlier applies, and those of this one.
	recorded, draws map[string]json.RawMessage
	// seen lists the secrets that templates were given, for the redactor.
	seen []string
	// lacksKey is true once a certificate could not be signed, since only the certificate of an adopted authority is known.
	lacksKey bool
}

func (a *actualValues) draw(c call) []reflect.Value {
	id := c.id + " " + a.calls[c.id].inputs
	value, known := a.draws[id]
	if !known {
		value = a.earlier(c.id, a.recorded[id])
	}
	if value == nil {
		results := c.original.Call(c.arguments)
		if len(results) > 1 && !results[1].IsNil() {
			a.lacksKey = slices.ContainsFunc(c.arguments, func(argument reflect.Value) bool {
				return argument.Kind() == reflect.Struct && argument.FieldByName("Key").IsZero()
			})
			return results
		}
		value = encode(results[0].Interface())
	}
	a.draws[id] = value
	tree, _ := definition.Unmarshal(value)
	definition.WalkStrings(tree, func(_ definition.Path, text string) { a.seen = append(a.seen, text) })
	return c.returning(value)
}

// earlier returns nil for a call that has had no result yet.
func (a *actualValues) earlier(call string, recorded json.RawMessage) json.RawMessage {
	running := a.running[call]
	if whole, found := running[""]; found {
		return encode(whole)
	}
	if len(running) > 0 {
		fields := map[string]string{}
		_ = json.Unmarshal(recorded, &fields) // An adopted release has no record.
		maps.Copy(fields, running)
		return encode(fields)
	}
	// A new call ahead of an old one in the same file takes its number, and must not take its password too.
	for _, other := range a.running {
		if whole, found := other[""]; found && string(encode(whole)) == string(recorded) {
			return nil
		}
	}
	return recorded
}

// fill returns a value for each generated placeholder. It keeps the earlier draws, since an object that comes back may find its old data.
func (r *Rendered) fill(given secrets.Values, recorded generatedValues, adopting bool) (generatedValues, error) {
	if len(r.first.standIns)+len(r.Generated) == 0 {
		return generatedValues{Draws: recorded.Draws}, nil
	}
	running, err := r.runningValues(adopting)
	if err != nil {
		return recorded, err
	}
	kept := recorded.values().With(running)
	generated, err := r.fillFrom(given, recorded, maps.Clone(kept))
	if !errors.Is(err, errNoAuthorityKey) || r.first.Applied != "" {
		return generated, err
	}
	// An install or a replace writes every object, so all certificates can change together.
	maps.DeleteFunc(kept, func(name, _ string) bool { return r.named[name].field != "" })
	recorded.Draws = maps.Clone(recorded.Draws)
	maps.DeleteFunc(recorded.Draws, func(_ string, result json.RawMessage) bool { return bytes.HasPrefix(result, []byte("{")) })
	return r.fillFrom(given, recorded, kept)
}

var errNoAuthorityKey = errors.New("the chart needs a new certificate from an authority that it generated under Helm, which did not keep that authority's key. " +
	"Nothing was written. Give the chart a certificate in its values, or apply with -replace, which generates all certificates anew and keeps the passwords")

// fillFrom renders with the values that exist already.
func (r *Rendered) fillFrom(given secrets.Values, recorded generatedValues, kept secrets.Values) (generatedValues, error) {
	actual := &actualValues{
		given: given, kept: maps.Clone(kept), calls: r.first.calls,
		running: map[string]map[string]string{}, recorded: recorded.Draws, draws: map[string]json.RawMessage{},
	}
	maps.DeleteFunc(kept, func(name, _ string) bool { return !slices.Contains(r.Generated, name) })
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		entry := r.named[name]
		if actual.running[entry.call] == nil {
			actual.running[entry.call] = map[string]string{}
		}
		// Of two copies of one draw, the shorter has not been escaped for the text around it.
		if other, found := actual.running[entry.call][entry.field]; !found || len(kept[name]) < len(other) {
			actual.running[entry.call][entry.field] = kept[name]
		}
	}
	last, err := r.first.run(nil, actual)
	if _, unreadable := errors.AsType[*outputError](err); unreadable && len(r.Generated) == 0 {
		// A secret that the template does not quote has broken the YAML. Placeholders are filled after parsing, and need no quotes.
		return generatedValues{Draws: recorded.Draws}, nil
	} else if actual.lacksKey {
		return recorded, errNoAuthorityKey
	} else if err != nil {
		return recorded, errors.New(actual.redactor().Message("rendering the chart with its real secrets: " + err.Error()))
	}
	file, differ := firstMismatch(r.objects, last.objects)
	values := secrets.Values{}
	for i := 0; i < len(r.objects) && !differ; i++ {
		texts := textsOf(last.objects[i].tree)
		for place, template := range textsOf(r.objects[i].tree) {
			found, fits := secrets.Extract(template, texts[place])
			if !fits && (!secrets.HasPlaceholder(template) || r.hasGenerated(template)) {
				file, differ = r.objects[i].file, true
			}
			maps.Copy(values, found)
		}
	}
	if differ {
		return recorded, fmt.Errorf("%s gives other objects with the real secrets than the plan showed: it makes a choice by a secret's content, "+
			"or does not quote one. If the value is no secret, give it in values", file)
	}
	maps.DeleteFunc(values, func(name, _ string) bool { return !slices.Contains(r.Generated, name) })
	draws := map[string]json.RawMessage{}
	maps.Copy(draws, recorded.Draws)
	maps.Copy(draws, actual.draws)
	return generatedValues{Draws: draws}.withValues(values.With(kept)), nil
}

func (r *Rendered) hasGenerated(template string) bool {
	return slices.ContainsFunc(secrets.PlaceholderNames(template), func(name string) bool { return slices.Contains(r.Generated, name) })
}

// runningValues reads generated values back from the live objects. It goes by the text last written, which
// still fits where the text around a value is about to change. An adopted or kept object has only the new one.
func (r *Rendered) runningValues(adopting bool) (secrets.Values, error) {
	p, running := r.first, secrets.Values{}
	for _, each := range r.objects {
		key, wanted := p.keyOf(each.tree), textsOf(each.tree)
		maps.DeleteFunc(wanted, func(_, template string) bool { return !r.hasGenerated(template) })
		if len(wanted) == 0 || key.Name == "" {
			continue
		}
		live, err := p.ask(p.queryFor(each.tree))
		if err != nil {
			return nil, fmt.Errorf("reading the generated values of %s: %w", key, err)
		}
		texts, written := textsOf(live), textsOf(p.appliedObject(key))
		for place, template := range wanted {
			if slices.ContainsFunc(secrets.PlaceholderNames(written[place]), secrets.IsGenerated) || !adopting && (!p.hidden[key] || p.Applied != "") {
				template = written[place]
			}
			if values, fits := secrets.Extract(template, texts[place]); fits && texts[place] != "" {
				maps.Copy(running, values)
			}
		}
	}
	return running, nil
}

func (a *actualValues) redactor() secrets.Redactor {
	return secrets.Redactor{}.With(secrets.Know(func(known *secrets.Known) {
		known.Placeholders(a.given)
		for _, value := range a.seen {
			known.Secret("(secret)", value)
		}
	}))
}
