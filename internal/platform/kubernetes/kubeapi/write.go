package kubeapi

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// WriteOptions are the options of Apply, Patch and Create.
type WriteOptions struct {
	// Manager is the field manager's name. Apply needs one.
	Manager string
	// Force takes fields from other managers. Only Apply heeds it.
	Force bool
	// DryRun has the server validate and default the object, and store nothing.
	DryRun bool
}

func (o WriteOptions) query() url.Values {
	query := url.Values{}
	if o.Manager != "" {
		query.Set("fieldManager", o.Manager)
	}
	if o.DryRun {
		query.Set("dryRun", metav1.DryRunAll)
	}
	return query
}

// Apply is server-side apply of a JSON body, with strict field validation. Like every write, it is
// not repeated if the server may have acted on it: when IsTransient holds, read and decide again.
func (c *Client) Apply(ctx context.Context, ref Ref, body []byte, options WriteOptions) (*Object, error) {
	query := options.query()
	query.Set("fieldValidation", metav1.FieldValidationStrict)
	if options.Force {
		query.Set("force", "true")
	}
	for {
		object, err := c.patch(ctx, ref, options, request{query: query, contentType: string(types.ApplyYAMLPatchType), body: body})
		var mended bool
		if body, mended = withoutRefusedNulls(body, err); !mended {
			return object, err
		}
	}
}

// Patch sends a merge, strategic merge or JSON patch.
func (c *Client) Patch(ctx context.Context, ref Ref, kind types.PatchType, body []byte, options WriteOptions) (*Object, error) {
	return c.patch(ctx, ref, options, request{query: options.query(), contentType: string(kind), body: body})
}

func (c *Client) patch(ctx context.Context, ref Ref, options WriteOptions, req request) (*Object, error) {
	path, err := ref.path()
	if err != nil {
		return nil, err
	}
	req.method, req.path, req.once = http.MethodPatch, path, !options.DryRun
	if !options.DryRun {
		defer c.kinds.noteWrite(ref)
		defer c.reads.noteWrite(ref)
	}
	return c.doObject(ctx, ref.Resource, req)
}

// Create posts a new object, such as an Event. The ref's name may be empty if the body has a generateName.
func (c *Client) Create(ctx context.Context, ref Ref, body []byte, options WriteOptions) (*Object, error) {
	path, err := ref.collectionPath(ref.Namespace)
	if err != nil {
		return nil, err
	}
	if !options.DryRun {
		defer c.reads.noteWrite(ref)
	}
	return c.doObject(ctx, ref.Resource, request{
		method: http.MethodPost, path: path, query: options.query(), contentType: "application/json", body: body, once: true,
	})
}

// DeleteOptions are the options of Delete.
type DeleteOptions struct {
	// UID, if set, makes the deletion of a namesake fail with a conflict, and so makes the
	// request safe to repeat.
	UID string
	// Propagation is Background unless set. The server's own default would leave a Job's pods behind.
	Propagation metav1.DeletionPropagation
}

// Delete asks for an object's deletion and does not wait for it. One that is gone already is no error.
func (c *Client) Delete(ctx context.Context, ref Ref, options DeleteOptions) error {
	path, err := ref.path()
	if err != nil {
		return err
	}
	if options.Propagation == "" {
		options.Propagation = metav1.DeletePropagationBackground
	}
	sent := metav1.DeleteOptions{PropagationPolicy: &options.Propagation}
	if options.UID != "" {
		sent.Preconditions = metav1.NewUIDPreconditions(options.UID)
	}
	body, err := json.Marshal(sent)
	if err != nil {
		return err
	}
	defer c.reads.noteWrite(ref)
	_, err = c.do(ctx, request{
		method: http.MethodDelete, path: path, contentType: "application/json", body: body, once: options.UID == "",
		decode: func(body []byte) error { return json.Unmarshal(body, &metav1.TypeMeta{}) },
	})
	if IsNotFound(err) {
		return nil
	}
	return err
}

func (c *Client) doObject(ctx context.Context, resource Resource, req request) (*Object, error) {
	var object *Object
	req.decode = func(body []byte) (err error) {
		object, err = NewObject(resource, body)
		return err
	}
	warnings, err := c.do(ctx, req)
	if err != nil {
		return nil, err
	}
	object.Warnings = warnings
	return object, nil
}
