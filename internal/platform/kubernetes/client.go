// Package kubernetes deploys apps on Kubernetes. It joins the pure format
// (manifest), API access (kubeapi) and status (health), and holds every write.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

var (
	_ app.Client    = (*Client)(nil)
	_ app.Validator = (*Client)(nil)
	_ app.Resolver  = (*Client)(nil)
	_ app.Recoverer = (*Client)(nil)
	_ app.Matcher   = (*Client)(nil)
	_ app.Finder    = (*Client)(nil)
)

// Client deploys apps on one cluster, for one Terraform run.
type Client struct {
	api       *kubeapi.Client
	health    *health.Observer
	baselines baselines
	listings  listings
	readings  readings
	vacancies vacancies
}

// NewClient sends no request.
func NewClient(api *kubeapi.Client, observer *health.Observer) *Client {
	return &Client{api: api, health: observer}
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

// parallelReads bounds the requests that one app has in flight.
const parallelReads = 8

// liveObject is an object as the server has it. A nil one does not exist.
type liveObject struct {
	*kubeapi.Object
	tree definition.Object
}

func parseLive(object *kubeapi.Object) (*liveObject, error) {
	node, err := definition.Unmarshal(object.JSON)
	if err != nil {
		return nil, fmt.Errorf("decoding %s: %w", object.Ref, err)
	}
	return &liveObject{Object: object, tree: definition.At[definition.Object](node)}, nil
}

// answerOf parses what a write returned.
func answerOf(object *kubeapi.Object, err error) (*liveObject, error) {
	if err != nil {
		return nil, err
	}
	return parseLive(object)
}

func (l *liveObject) fields() definition.Object {
	if l == nil {
		return nil
	}
	return l.tree
}

func (l *liveObject) annotation(name string) string {
	return definition.At[string](l.fields(), "metadata", "annotations", name)
}

func (l *liveObject) terminating() bool {
	return l != nil && l.Meta.DeletionTimestamp != nil
}

func keyOf(object app.Object) manifest.Key {
	return manifest.KeyOf(object.Normal)
}

// locate finds where the server keeps an object, at the version that its manifest names.
func (c *Client) locate(ctx context.Context, object app.Object) (kubeapi.Ref, error) {
	key := keyOf(object)
	resource, err := c.api.Resolve(ctx, definition.At[string](object.Normal, "apiVersion"), key.Kind)
	return resource.Ref(key.Namespace, key.Name), err
}

// locateServed falls back to another version, since an object outlives the version it was written at.
func (c *Client) locateServed(ctx context.Context, object app.Object) (kubeapi.Ref, error) {
	ref, err := c.locate(ctx, object)
	if unknown, ok := errors.AsType[*kubeapi.UnknownKindError](err); ok && unknown.ServedAs != "" {
		key := keyOf(object)
		resource, err := c.api.Resolve(ctx, unknown.ServedAs, key.Kind)
		return resource.Ref(key.Namespace, key.Name), err
	}
	return ref, err
}

// read returns nil only on the server's own word that the object does not exist.
func (c *Client) read(ctx context.Context, ref kubeapi.Ref, freshness kubeapi.Freshness) (*liveObject, error) {
	object, err := c.api.Read(ctx, ref, freshness)
	if kubeapi.IsNotFound(err) {
		return nil, nil
	}
	return answerOf(object, err)
}

// lookup is an object of a definition, and what the server has under its name.
type lookup struct {
	declared app.Object
	ref      kubeapi.Ref
	live     *liveObject
}

func (c *Client) lookUp(ctx context.Context, object app.Object, freshness kubeapi.Freshness) (lookup, error) {
	seen := lookup{declared: object}
	var err error
	if seen.ref, err = c.locateServed(ctx, object); err == nil {
		seen.live, err = c.read(ctx, seen.ref, freshness)
	}
	if isUnknownKind(err) { // Objects go when their CRD does.
		key := keyOf(object)
		seen.ref = kubeapi.Ref{Resource: kubeapi.Resource{Group: key.Group, Kind: key.Kind}, Namespace: key.Namespace, Name: key.Name}
		return seen, nil
	}
	if err != nil {
		return seen, fmt.Errorf("reading %s: %w", object.Key, err)
	}
	return seen, nil
}

// lookUpAll reads each object that a list lacks once more by itself: a proxy may filter lists, and a false "gone" would make it again.
func (c *Client) lookUpAll(ctx context.Context, objects []app.Object, freshness kubeapi.Freshness) ([]lookup, error) {
	return c.lookUpRest(ctx, objects, c.listMany(ctx, objects, freshness), freshness)
}

// listMany returns, by key, what lists tell of the objects whose kind an app has many of. Nil stands for one that its list lacks.
func (c *Client) listMany(ctx context.Context, objects []app.Object, freshness kubeapi.Freshness) map[string]*kubeapi.Object {
	if len(objects) < kubeapi.MinBatch {
		return nil
	}
	keys, unserved := map[kubeapi.Ref]string{}, map[string]bool{}
	for _, object := range objects {
		if unserved[kindOf(object)] {
			continue
		}
		ref, err := c.locate(ctx, object)
		if unserved[kindOf(object)] = err != nil; err == nil {
			keys[ref] = object.Key
		}
	}
	listed := map[string]*kubeapi.Object{}
	for ref, object := range c.api.ReadBatch(ctx, slices.Collect(maps.Keys(keys)), freshness) {
		if key, wanted := keys[ref]; wanted {
			listed[key] = object
		}
	}
	return listed
}

// lookUpRest reads the objects that were not listed.
func (c *Client) lookUpRest(ctx context.Context, objects []app.Object, listed map[string]*kubeapi.Object, freshness kubeapi.Freshness) ([]lookup, error) {
	return mapParallel(ctx, objects, func(ctx context.Context, object app.Object) (lookup, error) {
		found := listed[object.Key]
		if found == nil {
			return c.lookUp(ctx, object, freshness)
		}
		live, err := parseLive(found)
		return lookup{declared: object, ref: found.Ref, live: live}, err
	})
}

// mapParallel keeps the items' order, and stops at the first error.
func mapParallel[In, Out any](ctx context.Context, items []In, work func(context.Context, In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	if len(items) == 1 { // A new goroutine has to grow its stack, which costs more than most reads from a shared list.
		result, err := work(ctx, items[0])
		return []Out{result}, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = work(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}

// patchMetadata fails with a conflict if the object has changed since it was read.
func (c *Client) patchMetadata(ctx context.Context, live *liveObject, field string, value definition.Node) (*liveObject, error) {
	patch := definition.Object{"metadata": definition.Object{"resourceVersion": live.Meta.ResourceVersion, field: value}}
	options := kubeapi.WriteOptions{Manager: manifest.FieldManager}
	return answerOf(c.api.Patch(ctx, live.Ref, types.MergePatchType, definition.Marshal(patch), options))
}

// pick returns the objects with these keys, in the definition's order.
func pick(spec app.Spec, keys []string) []app.Object {
	if len(keys) == 0 {
		return nil
	}
	wanted := make(map[string]bool, len(keys))
	for _, key := range keys {
		wanted[key] = true
	}
	return slices.DeleteFunc(slices.Clone(spec.Objects), func(object app.Object) bool { return !wanted[object.Key] })
}
