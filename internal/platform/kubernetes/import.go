package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

// Import reads the objects that an id names. It writes nothing: they are marked as ours when they first change.
func (c *Client) Import(ctx context.Context, id string) (app.Imported, error) {
	keys, err := manifest.ParseID(id)
	if err != nil {
		return app.Imported{}, err
	}
	objects, err := mapParallel(ctx, keys, c.fetch)
	if err != nil {
		return app.Imported{}, err
	}
	var notes memo
	copies := secretValuesOf(objects)
	var documents definition.List
	var found []string
	for _, live := range objects {
		key := manifest.KeyOf(live.tree)
		found = append(found, key.String())
		put(&notes.Adopted, key.String(), live.annotation(ownerAnnotation))
		notes.readRestartNote(key.String(), live)
		marked, clean := secrets.ReadMark(live.annotation(health.ConfidentialAnnotation)), notes.Clean(live.tree)
		documents = append(documents, append(marked, dropCopies(clean, copies)...).Hide(clean, live.Kind+"."+live.Name))
	}
	notes.RestartsDue = nil // An import takes the live app as good.
	var root definition.Node = documents
	if len(documents) == 1 {
		root = documents[0]
	}
	return app.Imported{ID: idOf(found), Definition: string(definition.Marshal(root)), Memo: app.WriteMemo(notes)}, nil
}

func (c *Client) fetch(ctx context.Context, key manifest.Key) (*liveObject, error) {
	resource, err := c.api.ResolveKind(ctx, key.GroupKind())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	if resource.Namespaced && key.Namespace == "" {
		return nil, fmt.Errorf("%s needs a namespace: write %s/NAMESPACE/%s", key, key.GroupKind(), key.Name)
	}
	live, err := c.read(ctx, resource.Ref(key.Namespace, key.Name), kubeapi.Snapshot)
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", key, err)
	case live == nil:
		return nil, fmt.Errorf("%s %w", key, app.ErrNotFound)
	}
	return c.asAuthored(ctx, live)
}

// asAuthored reads an object again in the version that its author used, if that is still served, so that an import matches their manifest.
func (c *Client) asAuthored(ctx context.Context, live *liveObject) (*liveObject, error) {
	version := manifest.AuthoredVersion(live.tree)
	if version == "" || version == live.APIVersion() {
		return live, nil
	}
	resource, err := c.api.Resolve(ctx, version, live.Kind)
	if isUnknownKind(err) {
		return live, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", live.Ref, err)
	}
	authored, err := c.read(ctx, resource.Ref(live.Namespace, live.Name), kubeapi.Snapshot)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", live.Ref, err)
	}
	return cmp.Or(authored, live), nil
}

// minCopyBytes keeps a Secret's port number or "true" from being taken for a password wherever it occurs.
const minCopyBytes = 6

func secretValuesOf(objects []*liveObject) secrets.Redactor {
	return secrets.Redactor{}.With(secrets.Know(func(known *secrets.Known) {
		for _, live := range objects {
			known.Public(live.String())
			for name := range definition.At[definition.Object](live.tree, "data") {
				if value := secrets.DecodeBase64(definition.At[string](live.tree, "data", name)); live.SameKind(kubeapi.Secrets) && len(value) >= minCopyBytes {
					known.Secret("", value)
				}
			}
		}
	}))
}

// dropCopies removes the annotations in which a tool has copied a Secret's value. It returns the
// other places that hold one, which the app needs. Names and labels stay, since objects refer to each other by them.
func dropCopies(object definition.Object, values secrets.Redactor) secrets.Paths {
	var annotations, others secrets.Paths
	key, format := manifest.KeyOf(object).String(), manifest.Format{}
	definition.WalkStrings(object, func(path definition.Path, text string) {
		parent, field := path[max(0, len(path)-2)].Field, strings.ToLower(path[len(path)-1].Field)
		isReference := len(path) == 1 || strings.HasSuffix(field, "name") && parent != "data" && parent != "annotations" ||
			secrets.IdentifiesItem(path) || slices.Contains([]string{"labels", "matchLabels", "selector"}, parent)
		switch {
		case isReference || format.Exposure(key, path) != app.Hidden || !values.Finds(text):
		case path.Is("metadata", "annotations", "*"):
			annotations = append(annotations, slices.Clone(path))
		default:
			others = append(others, slices.Clone(path))
		}
	})
	for _, path := range annotations {
		definition.Delete(object, path)
	}
	if metadata := definition.At[definition.Object](object, "metadata"); len(definition.At[definition.Object](metadata, "annotations")) == 0 {
		delete(metadata, "annotations")
	}
	return others
}
