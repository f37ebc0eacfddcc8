// Package kubernetes deploys apps on Kubernetes. It joins the pure format
// (manifest), API access (kubeapi) and status (health), and holds every write.
package kubernetes

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

var (
	_ app.Client    = (*Client)(nil)
	_ app.Validator = (*Client)(nil)
	_ app.Resolver  = (*Client)(nil)
	_ app.Recoverer = (*Client)(nil)
	_ app.Finder    = (*Client)(nil)
)

// Client deploys apps on one cluster, for one Terraform run.
type Client struct {
	api       *kubeapi.Client
	health    *health.Observer
	baselines baselines
}

// NewClient sends no request.
func NewClient(api *kubeapi.Client) *Client {
	return &Client{api: api, health: health.NewObserver(api)}
}

// Address is the API server's URL.
func (c *Client) Address() string {
	return c.api.Host()
}

// Resolve asks the server which of a definition's custom kinds are cluster-scoped.
func (c *Client) Resolve(ctx context.Context, spec app.Spec, stored app.Memo) (app.Memo, error) {
	notes := readMemo(stored)
	asked := map[string]bool{}
	for _, object := range spec.Objects {
		key := keyOf(object)
		if key.GroupKind() == key.Kind || asked[key.GroupKind()] {
			continue
		}
		asked[key.GroupKind()] = true
		ref, err := c.locateServed(ctx, object)
		if isUnknownKind(err) {
			continue
		}
		if err != nil {
			return stored, fmt.Errorf("looking up the kind of %s: %w", object.Key, err)
		}
		put(&notes.ClusterScoped, key.GroupKind(), !ref.Namespaced)
	}
	return app.WriteMemo(notes), nil
}

func isUnknownKind(err error) bool {
	_, unknown := errors.AsType[*kubeapi.UnknownKindError](err)
	return unknown
}
