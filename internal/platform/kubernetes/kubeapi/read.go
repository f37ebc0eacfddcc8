package kubeapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	pageSize = 500
	// An object is at most 1.5 MiB, so a page of this size always fits in an answer.
	smallPageSize = 25
	maxPages      = 10_000
	maxListBytes  = 512 << 20
	maxLogBytes   = 64 << 10
)

// Filter narrows a list. Its zero value keeps everything.
type Filter struct {
	Labels labels.Selector
	// About keeps the Events whose subject has each field that is set here.
	About Subject
}

func (f Filter) query() url.Values {
	query := url.Values{}
	if f.Labels != nil && !f.Labels.Empty() {
		query.Set("labelSelector", f.Labels.String())
	}
	var terms []fields.Selector
	for _, term := range [][2]string{{"kind", f.About.Kind}, {"name", f.About.Name}, {"uid", f.About.UID}} {
		if term[1] != "" {
			terms = append(terms, fields.OneTermEqualSelector("involvedObject."+term[0], term[1]))
		}
	}
	if len(terms) > 0 {
		query.Set("fieldSelector", fields.AndSelectors(terms...).String())
	}
	return query
}

// Keep applies the filter as the server would.
func (f Filter) Keep(objects []*Object) []*Object {
	var kept []*Object
	for _, object := range objects {
		if f.matches(object) {
			kept = append(kept, object)
		}
	}
	return kept
}

func (f Filter) matches(object *Object) bool {
	agrees := func(wanted, got string) bool { return wanted == "" || wanted == got }
	return (f.Labels == nil || f.Labels.Matches(labels.Set(object.Meta.Labels))) &&
		agrees(f.About.Kind, object.subject.Kind) && agrees(f.About.Name, object.subject.Name) && agrees(f.About.UID, object.subject.UID)
}

// Get reads one object with a request of its own. IsNotFound tells whether it is gone.
func (c *Client) Get(ctx context.Context, ref Ref) (*Object, error) {
	path, err := ref.path()
	if err != nil {
		return nil, err
	}
	return c.doObject(ctx, ref.Resource, request{method: http.MethodGet, path: path})
}

// List reads every page of a list with requests of its own. An empty namespace means all of them.
func (c *Client) List(ctx context.Context, resource Resource, namespace string, filter Filter) ([]*Object, error) {
	return c.listFrom(ctx, scope{resource, namespace}, filter, page{}, maxListBytes)
}

// scope is one resource in one namespace, or in all.
type scope struct {
	resource  Resource
	namespace string
}

type page struct {
	objects []*Object
	meta    metav1.ListMeta
}

// listFrom reads a list to its end, going on from first if that has a continue token.
func (c *Client) listFrom(ctx context.Context, in scope, filter Filter, first page, maxBytes int) ([]*Object, error) {
	objects, token := first.objects, first.meta.Continue
	limit, size, restarted := pageSize, 0, false
	for range maxPages {
		next, err := c.listPage(ctx, in, filter, limit, token)
		switch {
		case hasCode(err, http.StatusGone) && !restarted:
			objects, token, size, restarted = nil, "", 0, true
			continue
		case errors.Is(err, errTooLarge) && limit > smallPageSize && maxBytes > maxAnswerBytes:
			limit = smallPageSize
			continue
		case err != nil:
			return nil, err
		}
		objects, token = append(objects, next.objects...), next.meta.Continue
		if token == "" {
			return objects, nil
		}
		for _, object := range next.objects {
			size += len(object.JSON)
		}
		if size > maxBytes {
			break
		}
	}
	return nil, fmt.Errorf("listing %s: %w", in.resource.Plural, errTooLarge)
}

func (c *Client) listPage(ctx context.Context, in scope, filter Filter, limit int, token string) (page, error) {
	path, err := in.resource.collectionPath(in.namespace)
	if err != nil {
		return page{}, err
	}
	query := filter.query()
	query.Set("limit", strconv.Itoa(limit))
	if token != "" {
		query.Set("continue", token)
	}
	var result page
	_, err = c.do(ctx, request{method: http.MethodGet, path: path, query: query, decode: func(body []byte) (err error) {
		result, err = decodePage(in.resource, body)
		return err
	}})
	return result, err
}

func decodePage(resource Resource, body []byte) (page, error) {
	var list struct {
		Kind     string            `json:"kind"`
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if json.Unmarshal(body, &list) != nil || list.Kind == "" || list.Kind == "Status" {
		return page{}, errGarbled
	}
	result := page{meta: list.Metadata, objects: make([]*Object, len(list.Items))}
	for i, item := range list.Items {
		object, err := NewObject(resource, item)
		if err != nil {
			return page{}, err
		}
		result.objects[i] = object
	}
	return result, nil
}

// LogOptions choose a container's last lines.
type LogOptions struct {
	Container string
	// Previous reads the run before the container's last restart.
	Previous bool
	Lines    int
}

// Logs reads the end of a container's log, in one attempt: logs are never worth a delay.
func (c *Client) Logs(ctx context.Context, namespace, pod string, options LogOptions) (string, error) {
	path, err := Pods.Ref(namespace, pod).path()
	if err != nil {
		return "", err
	}
	return c.getText(ctx, path+"/log", url.Values{
		"container":  {options.Container},
		"previous":   {strconv.FormatBool(options.Previous)},
		"tailLines":  {strconv.Itoa(options.Lines)},
		"limitBytes": {strconv.Itoa(maxLogBytes)},
	})
}

func (c *Client) getText(ctx context.Context, path string, query url.Values) (string, error) {
	got, err := c.attempt(ctx, request{
		method: http.MethodGet, path: path, query: query, accept: "application/json, */*",
		decode: func([]byte) error { return nil },
	})
	return string(got.body), err
}

// Version is what the API server says of itself.
type Version struct {
	GitVersion string `json:"gitVersion"`
	Platform   string `json:"platform"`
}

// Version reads the API server's version, which anyone may.
func (c *Client) Version(ctx context.Context) (Version, error) {
	var version Version
	_, err := c.do(ctx, request{method: http.MethodGet, path: "/version", decode: func(body []byte) error {
		if json.Unmarshal(body, &version) != nil || version.GitVersion == "" {
			return errGarbled
		}
		return nil
	}})
	return version, err
}

// Ready fails, naming the server's failed checks, unless the API server is ready to serve.
func (c *Client) Ready(ctx context.Context) error {
	text, err := c.getText(ctx, "/readyz", nil)
	if err == nil {
		return nil
	}
	var failed []string
	for line := range strings.Lines(text) {
		if check, ok := strings.CutPrefix(line, "[-]"); ok {
			failed = append(failed, strings.TrimSpace(check))
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("%w: %s", err, strings.Join(failed, "; "))
	}
	return err
}
