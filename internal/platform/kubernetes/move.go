package kubernetes

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// Move imports one object of another provider, with the objects of wanted that came from Terraform too.
func (c *Client) Move(ctx context.Context, id string, wanted app.Spec) (app.Moved, error) {
	moved, err := c.fetchMoved(ctx, id)
	if err != nil {
		return app.Moved{}, err
	}
	key := manifest.KeyOf(moved.tree).String()
	if isClaimed(moved) {
		return app.Moved{}, fmt.Errorf("%s is managed by another appdeploy resource or pipeline. If that one is gone, as after an apply "+
			"that was killed, replace the moved block with a removed block and an import block", key)
	}
	lookups, err := c.lookUpAll(ctx, wanted.Objects, kubeapi.Snapshot)
	if err != nil {
		return app.Moved{}, err
	}
	objects := []*liveObject{moved}
	for _, seen := range lookups {
		if seen.declared.Key == key || !movesWith(moved, seen) {
			continue
		}
		authored, err := c.asAuthored(ctx, seen.live)
		if err != nil {
			return app.Moved{}, err
		}
		objects = append(objects, authored)
	}
	return app.Moved{Imported: importOf(objects, wanted)}, nil
}

// fetchMoved settles the object's scope. kubectl_manifest and kustomization_resource keep a namespace as
// their manifest has it: none for the default one, and perhaps one that a cluster-scoped kind ignores.
func (c *Client) fetchMoved(ctx context.Context, id string) (*liveObject, error) {
	key, err := manifest.ParseKey(id)
	if err != nil {
		return nil, err
	}
	resource, err := c.api.ResolveKind(ctx, key.GroupKind())
	switch {
	case isUnknownKind(err):
		return nil, fmt.Errorf("%s %w", key, app.ErrNotFound)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", key, err)
	case resource.Namespaced:
		key.Namespace = cmp.Or(key.Namespace, metav1.NamespaceDefault)
	default:
		key.Namespace = ""
	}
	return c.fetch(ctx, key)
}

// movesWith leaves out what an appdeploy resource, Helm or a controller has marked. A Namespace stays shared, as in a create.
func movesWith(moved *liveObject, seen lookup) bool {
	live := seen.live
	return live != nil && !live.terminating() && !isNamespace(seen.declared) && live.annotation(ownerAnnotation) == "" &&
		live.annotation(ReleaseAnnotation) == moved.annotation(ReleaseAnnotation) && !manifest.HasController(live.tree) && manifest.ComesFromTerraform(live.tree, moved.tree)
}
