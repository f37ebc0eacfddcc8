// Package fakeplatform is a small platform in memory, for testing the shared
// core alone. It can assign ids and hide definitions, as YARN does.
//
// An object has a name, a count, an image and an env. An image that starts with "crash" fails to
// start and prints the object, one with "missing" cannot be fetched, and one with "refused" is not
// written. A changed disk recreates the object and loses its data; so does a size, but only to
// shrink. A changed queue replaces the app, a changed note restarts nothing, and password is a
// secret path. wave orders objects, and job runs one once. Objects carry their owner's mark.
package fakeplatform

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// Format is the platform's pure half.
type Format struct {
	// Opaque makes the server assign ids and hide definitions, and every change a replace.
	Opaque bool
}

// Normalize implements app.Format.
func (Format) Normalize(documents []definition.Document, _ string, _ app.Memo) (app.Spec, error) {
	spec := app.Spec{KeyedPaths: true}
	for _, document := range documents {
		parts := []definition.Document{document}
		if items, isList := document.Root.(definition.List); isList {
			parts = nil
			for i := range items {
				parts = append(parts, document.Sub(definition.Path{}.Index(i)))
			}
		}
		for _, part := range parts {
			source, name := definition.At[definition.Object](part.Root), definition.At[string](part.Root, "name")
			if name == "" {
				return app.Spec{}, part.Errorf(definition.Fields("name"), "a name is required")
			}
			normal := definition.CloneObject(source)
			if normal["count"] == nil {
				normal["count"] = definition.Int(1)
			}
			wave, _ := definition.AsInt(source["wave"])
			spec.Objects = append(spec.Objects, app.Object{Key: name, Source: source, Normal: normal, Wave: int(wave), RunsOnce: source["job"] == true, Origin: part})
		}
	}
	return spec, nil
}

// ID implements app.Format.
func (f Format) ID(spec app.Spec) string {
	if f.Opaque {
		return ""
	}
	return strings.Join(slices.Sorted(slices.Values(spec.Keys())), ",")
}

// Classify implements app.Format.
func (f Format) Classify(comparison app.Comparison) app.Change {
	change := app.Change{Objects: map[string]app.Action{}}
	costs := map[string]app.Action{"note": app.ActionUpdate, "wave": app.ActionUpdate, "count": app.ActionScale, "disk": app.ActionRecreate, "size": app.ActionUpdate}
	for _, key := range comparison.From.Keys() {
		if _, stays := comparison.To.Find(key); !stays {
			change.Objects[key] = app.ActionDelete
		}
	}
	for _, object := range comparison.To.Objects {
		action := app.ActionNone
		for _, difference := range comparison.Diffs[object.Key] {
			cost, cheap := costs[difference.Path[0].Field]
			if !cheap {
				cost = app.ActionRestart
			}
			if action = max(action, cost); difference.Path.Is("queue") {
				change.Replace = "a new queue loses the running instances"
			}
		}
		if comparison.Restart != "" && !object.RunsOnce || slices.Contains(comparison.Down, object.Key) {
			action = max(action, app.ActionRestart)
		}
		if from, exists := comparison.From.Find(object.Key); !exists {
			action, change.MovesEndpoints = app.ActionUpdate, true
		} else if shrinks(from.Normal, object.Normal) {
			action = app.ActionRecreate
		}
		if action > app.ActionNone {
			change.Objects[object.Key] = action
		}
	}
	change.MovesEndpoints = change.MovesEndpoints || change.Action() == app.ActionDelete
	if f.Opaque && len(change.Objects) > 0 {
		change.Replace = "it is killed and submitted again"
	}
	return change
}

func shrinks(from, to definition.Object) bool {
	was, _ := definition.AsInt(from["size"])
	is, _ := definition.AsInt(to["size"])
	return is < was
}

// Exposure implements app.Format.
func (Format) Exposure(_ string, path definition.Path) app.Exposure {
	return map[string]app.Exposure{"count": app.Shown, "image": app.Shown, "password": app.Secret}[path[0].Field]
}

// StoredData implements app.Format.
func (Format) StoredData(object app.Object, _ app.Memo) string {
	if object.Normal["disk"] != nil || object.Normal["size"] != nil {
		return "its disk"
	}
	return ""
}
