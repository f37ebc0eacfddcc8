package manifest

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

var scalars = map[form][]definition.Node{
	formOpaque:         {"a", zero, false, definition.Object{"a": definition.List{}}},
	formString:         {"", "a", "b", "TCP", "None", "Always", "app:latest", "Container", "NodePort", "RollingUpdate"},
	formBytes:          {"", "YQ==", "Yg=="},
	formBool:           {true, false},
	formInt32:          {zero, definition.Int(1), definition.Int(10)},
	formInt64:          {zero, definition.Int(1), definition.Int(30)},
	formFloat:          {zero, definition.Number("0.1"), definition.Number("9223372036854775807")},
	formIntOrString:    {zero, definition.Int(1), "25%", "http"},
	formQuantity:       {zero, "1", "1000m", "1Ki", definition.Int(1024)},
	formResourceAmount: {zero, "1", "0.0001", "1.5Gi", definition.Int(1024)},
}

// drawValue makes a value of any shape from a few scalars, so that defaults, zeros and equal keys are common.
func drawValue(t *rapid.T, place *slot, depth int) definition.Node {
	switch place.form {
	case formStruct, formMap:
		object, names := definition.Object{}, []string{"a", "b"}
		if place.form == formStruct {
			names = slices.Sorted(maps.Keys(place.fields))
		}
		for _, name := range names {
			// The way to a pod's containers is long, and worth taking.
			odds := 2 + depth
			if name == "spec" || name == "template" || name == "containers" || name == "jobTemplate" {
				odds = 1
			}
			if depth < 10 && rapid.IntRange(1, odds).Draw(t, name) == odds {
				object[name] = drawValue(t, place.child(name), depth+1)
			}
		}
		return object
	case formList:
		items, seen := definition.List{}, map[string]bool{}
		for range rapid.IntRange(0, 2).Draw(t, "length") {
			item := drawValue(t, place.element, depth+1)
			for _, key := range place.keys {
				if field := place.element.child(key); field.defaultOf == nil {
					objectAt(item)[key] = scalars[field.form][rapid.IntRange(1, 2).Draw(t, key)]
				}
			}
			if place.keys == nil || !seen[place.identity(item)] {
				items, seen[place.identity(item)] = append(items, item), true
			}
		}
		return items
	default:
		return definition.Clone(rapid.SampledFrom(scalars[place.form]).Draw(t, "value"))
	}
}

func drawManifest(t *rapid.T, kind string) definition.Object {
	apiVersion := slices.Max(slices.Collect(maps.Keys(builtinKinds[kind].types)))
	object := objectAt(drawValue(t, slotOf(definition.Object{"apiVersion": apiVersion, "kind": kind}), 0))
	object["apiVersion"], object["kind"] = apiVersion, kind
	definition.Set(object, definition.Fields("metadata", "name"), "web")
	definition.Set(object, definition.Fields("metadata", "namespace"), "shop")
	return object
}

func drawKind(t *rapid.T) string {
	return rapid.OneOf(
		rapid.SampledFrom([]string{kindDeployment, kindStatefulSet, kindJob, kindPod, kindService}),
		rapid.SampledFrom(slices.Sorted(maps.Keys(builtinKinds))),
	).Draw(t, "kind")
}

func expectEqual(t failer, what string, got, want definition.Object) {
	t.Helper()
	if differences := definition.Diff(want, got); len(differences) > 0 {
		t.Fatalf("%s differs at %s:\n got %s\nwant %s", what, differences[0].Path, definition.Marshal(got), definition.Marshal(want))
	}
}

// expectStable holds an object to what the lifecycle relies on.
func expectStable(t failer, object app.Object, memo Memo) {
	t.Helper()
	for name, form := range map[string]definition.Object{"Normal": object.Normal, "Source": object.Source} {
		again, err := normalize(string(definition.Marshal(form)), memo)
		if err != nil || again.Objects[0].Key != object.Key {
			t.Fatalf("%s gives the keys %q and %v: %s", name, again.Keys(), err, definition.Marshal(form))
		}
		expectEqual(t, name+" normalized again", again.Objects[0].Normal, object.Normal)
	}
}

func TestNormalIsStableAndShowsNoDrift(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		written := drawManifest(t, drawKind(t))
		before := definition.CloneObject(written)
		spec, err := Format{}.Normalize([]definition.Document{{Root: written}}, "", nil)
		if err != nil {
			t.Fatalf("%v", err)
		}
		object := spec.Objects[0]
		expectStable(t, object, Memo{})
		expectEqual(t, "the document", written, before)
		expectEqual(t, "the projection", new(Memo).Project(object, Body(object, nil, nil, nil)).Normal, object.Normal)
	})
}

// Any two objects of a kind can be compared, priced and written, and leave their arguments alone.
func TestAnyChangeHasACost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := drawKind(t)
		from := specOf(t, string(definition.Marshal(drawManifest(t, kind))))
		to := specOf(t, string(definition.Marshal(drawManifest(t, kind))))
		comparison, wanted, live := compare(from, to), to.Objects[0], from.Objects[0].Source
		if action := (Format{}).Classify(comparison).Action(); (action == app.ActionNone) != (len(comparison.Diffs) == 0) {
			t.Fatalf("%s for the differences %v", action, comparison.Diffs)
		}
		liveBefore, sourceBefore := definition.CloneObject(live), definition.CloneObject(wanted.Source)
		body := Body(wanted, nil, live, comparison.Diffs[wanted.Key])
		Takeover(live, body, comparison.Diffs[wanted.Key])
		var memo Memo
		memo.Clean(live)
		memo.RecordWrite(wanted, wanted.Source, live)
		expectEqual(t, "the live object", live, liveBefore)
		expectEqual(t, "the source", wanted.Source, sourceBefore)
	})
}

func FuzzNormalize(f *testing.F) {
	for _, seed := range []string{
		limits("cpu: 0.5, memory: 1.7Gi"), job("parallelism: 1"), service("clusterIP: None, ports: [{port: 80}]"), widget("a: [1]") + widgetCRD,
		secret("stringData: {a: ((secret.a))}, data: {b: Yg==}"), deployment("") + autoscaler(""), annotated("a", "helm.sh/hook: pre-install"),
		withPod("hostAliases: [{ip: a}, {ip: a}], volumes: [{name: a}, null]"), "{kind: List, items: [[]]}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := normalize(text, Memo{})
		if err != nil {
			return
		}
		var normals definition.List
		for _, object := range spec.Objects {
			normals = append(normals, object.Normal)
			expectEqual(t, "the projection", new(Memo).Project(object, object.Source).Normal, object.Normal)
		}
		again := specOf(t, string(definition.Marshal(normals)))
		if change := (Format{}).Classify(compare(spec, again)); len(change.Objects) > 0 {
			t.Fatalf("the normal form is a change: %v", change.Objects)
		}
	})
}
