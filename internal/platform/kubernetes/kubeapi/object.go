package kubeapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// Ref names one object. Resource.Ref makes one.
type Ref struct {
	Resource
	Namespace string
	Name      string
}

// String gives the object's key, such as Deployment/shop/web or Certificate.cert-manager.io/shop/web.
func (r Ref) String() string {
	return manifest.Key{Group: r.Group, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}.String()
}

// check refuses a Ref that would address a whole collection.
func (r Ref) check() error {
	if r.Name == "" {
		return fmt.Errorf("%s needs a name", r)
	}
	if r.Namespaced && r.Namespace == "" {
		return fmt.Errorf("%s needs a namespace", r)
	}
	return nil
}

// Object is a live object, kept as JSON until someone needs more than its metadata.
// Readers share it: do not change it.
type Object struct {
	Ref
	Meta Meta
	// JSON is the whole object, with its apiVersion and kind.
	JSON []byte
	// Warnings are what the server said about the write that returned this object.
	Warnings []string

	subject Subject
}

// Meta is the part of an object's metadata that is read for every object.
type Meta struct {
	UID               string                  `json:"uid"`
	ResourceVersion   string                  `json:"resourceVersion"`
	Generation        int64                   `json:"generation"`
	Labels            map[string]string       `json:"labels"`
	OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
	Finalizers        []string                `json:"finalizers"`
	DeletionTimestamp *metav1.Time            `json:"deletionTimestamp"`
}

// Subject is the object that an Event is about.
type Subject struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	UID  string `json:"uid"`
}

// NewObject reads the metadata of an object of a known resource.
func NewObject(resource Resource, data []byte) (*Object, error) {
	var head struct {
		Kind     string `json:"kind"`
		Metadata struct {
			Meta
			Name      string `json:"name"`
			Namespace string `json:"namespace"`
		} `json:"metadata"`
		InvolvedObject json.RawMessage `json:"involvedObject"`
	}
	if err := kjson.Unmarshal(data, &head); err != nil {
		return nil, err
	}
	if head.Metadata.Name == "" {
		return nil, errNotJSON
	}
	if head.Kind == "" { // The items of a built-in kind's list leave these out.
		prefix := fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,`, resource.APIVersion(), resource.Kind)
		data = slices.Concat(prefix, bytes.TrimSpace(data)[1:])
	}
	object := &Object{Ref: resource.Ref(head.Metadata.Namespace, head.Metadata.Name), Meta: head.Metadata.Meta, JSON: data}
	if resource == Events && head.InvolvedObject != nil {
		if err := kjson.Unmarshal(head.InvolvedObject, &object.subject); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// Decode reads the object into a struct, or into a map with whole numbers as int64.
func Decode[T any](object *Object) (T, error) {
	var value T
	if err := kjson.Unmarshal(object.JSON, &value); err != nil {
		return value, fmt.Errorf("decoding %s: %w", object.Ref, err)
	}
	return value, nil
}

// Unstructured decodes the object into a copy that the caller may change.
func (o *Object) Unstructured() (*unstructured.Unstructured, error) {
	fields, err := Decode[map[string]any](o)
	return &unstructured.Unstructured{Object: fields}, err
}

// OwnedBy reports whether the object with this uid is among the owners.
func (o *Object) OwnedBy(uid string) bool {
	return slices.ContainsFunc(o.Meta.OwnerReferences, func(owner metav1.OwnerReference) bool { return string(owner.UID) == uid })
}
