package kubernetes

import (
	"cmp"
	"context"
	"fmt"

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
	var documents definition.List
	var found []string
	for _, live := range objects {
		key := manifest.KeyOf(live.tree)
		found = append(found, key.String())
		put(&notes.Adopted, key.String(), live.annotation(ownerAnnotation))
		notes.hear(key.String(), live)
		values := secrets.ReadMark(live.annotation(health.ConfidentialAnnotation))
		documents = append(documents, values.Hide(notes.Clean(live.tree), live.Kind+"."+live.Name))
	}
	notes.Debts = nil // An import takes the live app as good.
	var root definition.Node = documents
	if len(documents) == 1 {
		root = documents[0]
	}
	return app.Imported{ID: idOf(found), Definition: string(definition.Marshal(root)), Memo: notes.encode()}, nil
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
