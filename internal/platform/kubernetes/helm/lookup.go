package helm

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

// query is the arguments of lookup. An empty name asks for a list.
type query struct{ apiVersion, kind, namespace, name string }

func (n Name) queryFor(tree definition.Object) query {
	key := n.keyOf(tree)
	return query{definition.At[string](tree, "apiVersion"), key.Kind, key.Namespace, key.Name}
}

// read returns nil if there is no such object or kind.
func (c *Client) read(ctx context.Context, q query) (definition.Object, error) {
	resource, err := c.api.Resolve(ctx, q.apiVersion, q.kind)
	if _, unknown := errors.AsType[*kubeapi.UnknownKindError](err); unknown {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	ref := resource.Ref(q.namespace, q.name)
	if q.name != "" {
		live, err := c.api.Read(ctx, ref, kubeapi.Snapshot)
		if kubeapi.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return treeOf(live), nil
	}
	listed, err := c.api.List(ctx, resource, ref.Namespace, kubeapi.Filter{})
	items := definition.List{}
	for _, live := range listed {
		items = append(items, treeOf(live))
	}
	return definition.Object{"apiVersion": q.apiVersion, "kind": q.kind + "List", "metadata": definition.Object{}, "items": items}, err
}

// treeOf gives numbers the types that templates get from Helm.
func treeOf(live *kubeapi.Object) definition.Object {
	tree, _ := kubeapi.Decode[definition.Object](live) // kubeapi has already read it as an object.
	return tree
}

func (r *renderer) ask(q query) (answer definition.Object, err error) {
	answer, known := r.answers[q]
	if !known {
		if answer, err = r.client.read(r.ctx, q); err == nil {
			r.answers[q] = answer
		}
	}
	return answer, err
}

// lookup is Helm's function, with stand-ins for the secrets in its answer.
func (p *pass) lookup(apiVersion, kind, namespace, name string) (definition.Object, error) {
	answer, err := p.ask(query{apiVersion, kind, namespace, name})
	asked := p.keyOf(definition.Object{"apiVersion": apiVersion, "kind": kind, "metadata": definition.Object{"namespace": namespace, "name": name}})
	switch {
	case err == nil && answer == nil && p.Revision > 1 && isSecret(p.appliedObject(asked)):
		// Someone has deleted it. Many charts would refuse to upgrade, and so to bring it back.
		return p.show(asStored(p.appliedObject(asked))), nil
	case err != nil || answer == nil:
		p.missed[asked] = p.frames[len(p.frames)-1].file
		return definition.Object{}, err
	case name != "":
		return p.show(answer), nil
	}
	items := definition.List{}
	for _, item := range definition.Objects(answer, "items") {
		if shown := p.show(item); len(shown) > 0 {
			items = append(items, shown)
		}
	}
	return definition.Object{"apiVersion": apiVersion, "kind": answer["kind"], "metadata": definition.Object{}, "items": items}, nil
}

// asStored returns a Secret as the server keeps it, with every value in data.
func asStored(secret definition.Object) definition.Object {
	stored, data := definition.CloneObject(secret), definition.Object{}
	for place, text := range textsOf(secret) {
		if name, isValue := strings.CutPrefix(place, "/data/"); isValue {
			data[name] = base64.StdEncoding.EncodeToString([]byte(text))
		}
	}
	delete(stored, "stringData")
	stored["data"] = data
	return stored
}

// show returns a live object as a template may see it. The first revision does not see the
// release's own objects, as its install did not: otherwise the plan after an install would not be empty.
func (p *pass) show(live definition.Object) definition.Object {
	key := p.keyOf(live)
	own := nameOf(live) == p.Name
	if own && p.Revision == 1 {
		p.hidden[key] = true
		return definition.Object{}
	}
	written := textsOf(p.appliedObject(key))
	shown := rewrite(live, func(place, text string) string {
		template, declared := written[place]
		switch {
		case secrets.HasPlaceholder(template):
			return p.showFilled(key, place, template, text)
		case !isSecret(live) || !strings.HasPrefix(place, "/data/") || text == "":
			return text
		case declared:
			return template
		}
		// What a chart makes of another's Secret follows its value. State lacks the uid, and so gives no way to test a guess.
		inputs := shortHash(definition.At[string](live, "metadata", "uid"), text)
		return p.conceal(key.String()+place+inputs, inputs, text)
	})
	// kubectl keeps a copy of every value there.
	definition.Delete(shown, definition.Fields("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"))
	return shown
}

// showFilled gives each secret in a string of our own a stand-in with the same inputs, so that a chart which passes it on plans no change.
func (p *pass) showFilled(key manifest.Key, place, template, text string) string {
	values, fits := secrets.Extract(template, text)
	if !fits {
		return p.conceal(key.String()+place, shortHash(template), text)
	}
	for i, name := range secrets.PlaceholderNames(template) {
		if slices.Contains(secrets.NamesIn(p.Values), name) {
			values[name] = p.given(name)
		} else {
			values[name] = p.conceal(fmt.Sprint(key, place, i), inputsOf(name), values[name])
		}
	}
	return values.FillText(template)
}

func (p *pass) conceal(place, inputs, value string) string {
	if p.actual != nil {
		value = p.actual.kept.FillText(value) // It is a placeholder if its Secret has been deleted.
		p.actual.seen = append(p.actual.seen, value)
		return value
	}
	call := "lookup " + place
	// A multiple of 4 is valid base64, for a chart that decodes the value once more.
	return p.standIns.issue(standIn{call: call, inputs: inputs}, p.seed(call), 64)
}
