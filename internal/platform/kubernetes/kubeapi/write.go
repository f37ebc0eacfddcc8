package kubeapi

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-appdeploy/internal/definition"
)

// WriteOptions are the options of Apply, Patch and Create.
type WriteOptions struct {
	// Manager is the field manager's name. Apply needs one.
	Manager string
	// Force takes fields from other managers. Only Apply uses it.
	Force bool
	// DryRun has the server validate and default the object, and store nothing.
	DryRun bool
}

func (o WriteOptions) patchOptions() metav1.PatchOptions {
	options := metav1.PatchOptions{FieldManager: o.Manager}
	if o.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	return options
}

// Apply is server-side apply of a JSON body, with strict field validation. Like every write, it is
// not repeated if the server may have acted on it: when IsTransient holds, read and decide again.
func (c *Client) Apply(ctx context.Context, ref Ref, body []byte, options WriteOptions) (*Object, error) {
	sent := options.patchOptions()
	sent.FieldValidation, sent.Force = metav1.FieldValidationStrict, &options.Force
	for emptied := false; ; {
		object, err := c.patch(ctx, ref, types.ApplyYAMLPatchType, body, sent)
		if shorter, changed := withoutRefusedNulls(body, err); changed {
			body = shorter
			continue
		}
		tree, operations := emptyingPatch(body, err)
		if operations == nil || emptied {
			return object, err
		}
		if object, err = c.Patch(ctx, ref, types.JSONPatchType, definition.Marshal(operations), options); err != nil || options.DryRun {
			return object, err
		}
		definition.Set(tree, definition.Fields("metadata", "resourceVersion"), object.Meta.ResourceVersion)
		body, emptied = definition.Marshal(tree), true
	}
}

// Patch sends a merge, strategic merge or JSON patch.
func (c *Client) Patch(ctx context.Context, ref Ref, kind types.PatchType, body []byte, options WriteOptions) (*Object, error) {
	return c.patch(ctx, ref, kind, body, options.patchOptions())
}

func (c *Client) patch(ctx context.Context, ref Ref, kind types.PatchType, body []byte, options metav1.PatchOptions) (*Object, error) {
	if err := ref.check(); err != nil {
		return nil, err
	}
	dryRun := len(options.DryRun) > 0
	if !dryRun {
		defer c.kinds.noteWrite(ref)
		defer c.lists.noteWrite(ref)
	}
	request := c.request(http.MethodPatch, ref).SetHeader("Content-Type", string(kind)).Body(body)
	return c.doObject(ctx, ref.Resource, withOptions(request, &options), dryRun)
}

// Create posts a new object, such as an Event. The ref's name may be empty if the body has a generateName.
func (c *Client) Create(ctx context.Context, ref Ref, body []byte, options WriteOptions) (*Object, error) {
	if !options.DryRun {
		defer c.lists.noteWrite(ref)
	}
	request := c.request(http.MethodPost, ref.Ref(ref.Namespace, "")).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	sent := metav1.CreateOptions{FieldManager: options.Manager, DryRun: options.patchOptions().DryRun}
	return c.doObject(ctx, ref.Resource, withOptions(request, &sent), false)
}

// DeleteOptions are the options of Delete.
type DeleteOptions struct {
	// UID, if set, makes the request fail with a conflict if another object now has the name,
	// and so makes it safe to repeat.
	UID string
	// ResourceVersion, if set beside UID, makes it fail with a conflict if the object has changed at all.
	ResourceVersion string
	// Propagation is Background unless set. The server's own default would leave a Job's pods behind.
	Propagation metav1.DeletionPropagation
}

// Delete asks for an object's deletion and does not wait for it. One that is gone already is no error.
func (c *Client) Delete(ctx context.Context, ref Ref, options DeleteOptions) error {
	_, err := c.BeginDelete(ctx, ref, options)
	return err
}

// Deleted is the server's answer to a deletion. It is zero if that tells nothing.
type Deleted struct {
	// Gone is the server's word that the object no longer exists.
	Gone bool
	// Terminating is the object, if a finalizer or a grace period still holds it.
	Terminating *Object
}

// BeginDelete is Delete, and also says how far the deletion has got.
func (c *Client) BeginDelete(ctx context.Context, ref Ref, options DeleteOptions) (deleted Deleted, err error) {
	if err := ref.check(); err != nil {
		return deleted, err
	}
	sent := metav1.DeleteOptions{PropagationPolicy: new(cmp.Or(options.Propagation, metav1.DeletePropagationBackground))}
	if options.UID != "" {
		if sent.Preconditions = metav1.NewUIDPreconditions(options.UID); options.ResourceVersion != "" {
			sent.Preconditions.ResourceVersion = &options.ResourceVersion
		}
	}
	body, err := json.Marshal(sent)
	if err != nil {
		return deleted, err
	}
	defer c.lists.noteWrite(ref)
	request := c.request(http.MethodDelete, ref).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	_, err = c.do(ctx, request, options.UID != "", func(body []byte) error {
		var status metav1.Status
		// Kubernetes' own storage answers with a Status only once the object is gone. An aggregated API may differ.
		if json.Unmarshal(body, &status) == nil && status.Kind == "Status" {
			deleted.Gone = ref.BuiltIn() && status.Status == metav1.StatusSuccess && status.Details != nil && string(status.Details.UID) == options.UID
		} else if object, err := NewObject(ref.Resource, body); err == nil && object.Meta.DeletionTimestamp != nil {
			deleted.Terminating = object
		}
		return json.Unmarshal(body, &metav1.TypeMeta{})
	})
	if IsNotFound(err) {
		return Deleted{Gone: true}, nil
	}
	return deleted, err
}
