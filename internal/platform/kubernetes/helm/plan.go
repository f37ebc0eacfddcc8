package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

// Rendered is a release as a definition, with placeholders for every secret.
type Rendered struct {
	Definition string
	// Files names the chart's file for each document of Definition.
	Files []string
	// Generated lists the placeholders that Client.Prepare gives values for.
	Generated []string
	// FollowsRevision is false if another revision would render the same.
	FollowsRevision bool
	Warnings        []app.Warning

	first *pass
	// objects are first's, with placeholders, and named says what each of those stands for.
	objects []object
	named   map[string]standIn
}

// Render only reads from the cluster. Its result is the same in every run, as long as the cluster's answers are.
func (c *Client) Render(ctx context.Context, release Release) (*Rendered, error) {
	r, err := c.newRenderer(ctx, release)
	if err != nil {
		return nil, err
	}
	return r.render()
}

// NotYetError means that a new release depends on something that the cluster lacks, and that the same apply may add.
type NotYetError struct{ Reason string }

func (e *NotYetError) Error() string { return e.Reason }

// RenderNew is Render for the plan of an install. Terraform demands the same plan
// again at apply, so it returns a *NotYetError where earlier resources could change the result.
func (c *Client) RenderNew(ctx context.Context, release Release) (*Rendered, error) {
	r, err := c.newRenderer(ctx, release)
	if err != nil {
		return nil, err
	}
	rendered, err := r.render()
	var awaited []string
	for key, file := range r.missed {
		isMade := func(each object) bool { return r.keyOf(each.tree) == key }
		if err == nil && !slices.ContainsFunc(rendered.objects, isMade) || err != nil && file != "" && strings.Contains(err.Error(), file) {
			awaited = append(awaited, key.GroupKind()+" "+key.Name)
		}
	}
	for _, crd := range r.crds {
		name := r.keyOf(crd.tree).Name
		if first, _ := c.newCRDs.LoadOrStore(name, r.Name); first != r.Name && r.answers[r.queryFor(crd.tree)] == nil {
			awaited = append(awaited, crdKind+" "+name)
		}
	}
	if absent := r.absentAPIs(); len(awaited) == 0 && len(absent) > 0 {
		served := r.capabilities.APIVersions
		r.capabilities.APIVersions = slices.Concat(served, absent)
		if other, otherErr := r.render(); otherErr == nil && (err != nil || other.Definition != rendered.Definition) {
			awaited = absent
		}
		r.capabilities.APIVersions = served
	}
	if len(awaited) == 0 {
		return rendered, err
	}
	reason := "The chart asks the cluster for what it does not have now: " + strings.Join(slices.Sorted(slices.Values(awaited)), ", ") + "."
	if err != nil {
		reason += " Unless an earlier resource adds that, the apply fails with: " + err.Error()
	}
	return nil, &NotYetError{reason}
}

func (r *renderer) render() (*Rendered, error) {
	first, second, err := r.runTwice()
	if err != nil {
		return nil, err
	}
	result := &Rendered{first: first, named: map[string]standIn{}, FollowsRevision: r.mentions("Revision", "IsInstall", "IsUpgrade", "lookup", "tpl")}
	for i, each := range first.objects {
		if len(first.standIns)+len(first.calls) > 0 && !definition.Equal(each.tree, second.objects[i].tree) {
			each.tree = result.conceal(each.tree, second, textsOf(second.objects[i].tree))
		}
		result.objects = append(result.objects, each)
	}
	deployed, err := r.ownCRDs(first.objects)
	if err != nil {
		return nil, err
	}
	for _, each := range result.objects {
		if !isOnlyHookOf(each.tree, "pre-delete", "post-delete", "test") {
			deployed = append(deployed, each)
		}
	}
	deployed, followsRevision := r.mergeNamesakes(deployed)
	result.FollowsRevision = result.FollowsRevision || followsRevision
	for _, each := range deployed {
		result.Files = append(result.Files, each.file)
	}
	result.Definition = join(deployed)
	for _, name := range slices.Sorted(maps.Keys(result.named)) {
		if result.named[name].given == "" {
			result.Generated = append(result.Generated, name)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(r.public)) {
		if strings.Contains(id, " randInt ") || strings.Contains(id, " now ") {
			result.Warnings = append(result.Warnings, app.Warning{
				Summary: "A chart's clock or random number is fixed",
				Detail:  fmt.Sprintf("A name or a number depends on this call, so it gives %s in every run: %s.", r.public[id], id),
			})
		}
	}
	return result, nil
}

// runTwice returns two passes whose objects differ only inside strings.
func (r *renderer) runTwice() (first, second *pass, err error) {
	for attempt := 0; ; attempt++ {
		if first, err = r.run(nil, nil); err != nil || len(first.standIns)+len(first.calls) == 0 {
			return first, first, err
		}
		if second, err = r.run(func(string) bool { return true }, nil); err != nil {
			return nil, nil, err
		}
		file, differ := firstMismatch(first.objects, second.objects)
		if !differ {
			return first, second, nil
		}
		if attempt > 0 || !r.publish(first) {
			return nil, nil, fmt.Errorf("%s makes a name, a key, a number or a choice from a secret or generated value, "+
				"which a plan would have to show. If the value is no secret, give it in values; otherwise quote it in the template", file)
		}
	}
}

// publish fixes the results of the calls that a name or a number depends on, such as a Job's random suffix. It reports whether there are any.
func (r *renderer) publish(first *pass) bool {
	sameName := func(a, b object) bool { return manifest.KeyOf(a.tree) == manifest.KeyOf(b.tree) }
	found := map[string]drawn{}
	for id, call := range first.calls {
		if call.public == nil {
			continue
		}
		other, err := r.run(func(varied string) bool { return varied == id }, nil)
		if err != nil {
			continue
		}
		if _, differ := firstMismatch(first.objects, other.objects); differ && (call.mayBeNumber || !slices.EqualFunc(first.objects, other.objects, sameName)) {
			found[id] = call
		}
	}
	for id, call := range found {
		r.public[id] = call.public
	}
	return len(found) > 0
}

// firstMismatch names the first file whose objects differ in more than the content of strings.
func firstMismatch(a, b []object) (file string, found bool) {
	blank := func(string) string { return "" }
	for i := range min(len(a), len(b)) {
		one, other := a[i].tree, b[i].tree
		if definition.Equal(one, other) {
			continue
		}
		samePlaces := maps.EqualFunc(textsOf(one), textsOf(other), func(string, string) bool { return true })
		if manifest.KeyOf(one) != manifest.KeyOf(other) || !samePlaces || !definition.Equal(definition.MapStrings(one, blank), definition.MapStrings(other, blank)) {
			return a[i].file, true
		}
	}
	if rest := slices.Concat(a[min(len(a), len(b)):], b[min(len(a), len(b)):]); len(rest) > 0 {
		return rest[0].file, true
	}
	return "", false
}

// conceal puts placeholders into each string that the second pass has otherwise. Where a stand-in
// has been changed beyond finding, as by upper or trunc, the whole string becomes one.
func (r *Rendered) conceal(tree definition.Object, second *pass, others map[string]string) definition.Object {
	key := r.first.keyOf(tree).String()
	return rewrite(tree, func(place, text string) string {
		if text == others[place] {
			return text
		}
		template, named := r.first.standIns.template(key+place, text)
		values := secrets.Values{}
		for name, entry := range named {
			values[name] = entry.text
		}
		if other, _ := second.standIns.template(key+place, others[place]); other != template || values.FillText(template) != text {
			name := generatedName(key+place+"0", shortHash(r.first.standIns.canonical(text)))
			template, named = secrets.Placeholder(name), map[string]standIn{name: {inputs: inputsOf(name)}}
		}
		maps.Copy(r.named, named)
		return template
	})
}

// ownCRDs leaves out the CRDs that the templates make too, and those that another release or resource manages, as Helm does.
func (r *renderer) ownCRDs(templated []object) ([]object, error) {
	var own []object
	for _, crd := range r.crds {
		key := r.keyOf(crd.tree)
		if slices.ContainsFunc(templated, func(each object) bool { return r.keyOf(each.tree) == key }) {
			continue
		}
		if !strings.Contains(r.Applied, string(definition.Marshal(crd.tree))) && r.appliedObject(key) == nil {
			live, err := r.ask(r.queryFor(crd.tree))
			if err != nil && !errors.Is(err, app.ErrDenied) {
				return nil, fmt.Errorf("reading %s: %w", key.Name, err)
			}
			claimed, released := kubernetes.ClaimOn(live)
			if holder := nameOf(live); holder != r.Name && !released && (claimed || holder != Name{}) {
				continue
			}
		}
		own = append(own, crd)
	}
	return own, nil
}
