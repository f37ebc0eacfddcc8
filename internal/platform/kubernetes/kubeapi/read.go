package kubeapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/tools/pager"
)

const (
	// An object is at most 1.5 MiB, so a page of this size always fits in an answer.
	smallPageSize = 25
	maxPages      = 10_000
	maxListBytes  = 512 << 20
	maxLogBytes   = 64 << 10
	// acceptText asks for a plain text answer, or for a failure as a Status.
	acceptText = "application/json, */*"
)

// Filter narrows a list. Its zero value keeps everything.
type Filter struct {
	Labels labels.Selector
	// About keeps the Events whose subject has each field that is set here.
	About Subject
}

func (f Filter) listOptions() metav1.ListOptions {
	var terms []fields.Selector
	for _, term := range [][2]string{{"kind", f.About.Kind}, {"name", f.About.Name}, {"uid", f.About.UID}} {
		if term[1] != "" {
			terms = append(terms, fields.OneTermEqualSelector("involvedObject."+term[0], term[1]))
		}
	}
	options := metav1.ListOptions{FieldSelector: fields.AndSelectors(terms...).String()}
	if f.Labels != nil {
		options.LabelSelector = f.Labels.String()
	}
	return options
}

// Keep applies the filter as the server would.
func (f Filter) Keep(objects []*Object) []*Object {
	matches := func(wanted, got string) bool { return wanted == "" || wanted == got }
	return slices.DeleteFunc(slices.Clone(objects), func(object *Object) bool {
		return f.Labels != nil && !f.Labels.Matches(labels.Set(object.Meta.Labels)) ||
			!matches(f.About.Kind, object.subject.Kind) || !matches(f.About.Name, object.subject.Name) || !matches(f.About.UID, object.subject.UID)
	})
}

// Get reads one object with a request of its own. IsNotFound tells whether it is gone.
func (c *Client) Get(ctx context.Context, ref Ref) (*Object, error) {
	if err := ref.check(); err != nil {
		return nil, err
	}
	return c.doObject(ctx, ref.Resource, c.request(http.MethodGet, ref), true)
}

// List reads every page of a list with requests of its own. An empty namespace means all of them.
func (c *Client) List(ctx context.Context, resource Resource, namespace string, filter Filter) ([]*Object, error) {
	of, options := resource.Ref(namespace, ""), filter.listOptions()
	objects, err := c.listAll(ctx, of, options, nil, maxListBytes)
	if errors.Is(err, errTooLarge) {
		options.Limit = smallPageSize
		return c.listAll(ctx, of, options, nil, maxListBytes)
	}
	return objects, err
}

// listAll reads a list to its end. If options has a continue token, objects holds the pages before it.
func (c *Client) listAll(ctx context.Context, of Ref, options metav1.ListOptions, objects []*Object, maxBytes int) ([]*Object, error) {
	pages, size := 0, 0
	_, _, err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if options.Continue == "" { // The pager starts over after a continue token has expired.
			objects, size = nil, 0
		}
		if pages++; pages > maxPages || size > maxBytes {
			return nil, fmt.Errorf("listing %s: %w", of.Plural, errListTooLong)
		}
		page, meta, err := c.listPage(ctx, of, options)
		if hasCode(err, http.StatusGone) {
			return nil, apierrors.NewResourceExpired(err.Error())
		}
		for _, object := range page {
			objects, size = append(objects, object), size+len(object.JSON)
		}
		return &metav1.List{ListMeta: meta}, err
	}).List(ctx, options)
	if err != nil {
		return nil, err
	}
	return objects, nil
}

func (c *Client) listPage(ctx context.Context, of Ref, options metav1.ListOptions) (objects []*Object, meta metav1.ListMeta, err error) {
	_, err = c.do(ctx, withOptions(c.request(http.MethodGet, of), &options), true, func(body []byte) (err error) {
		var list struct {
			Kind     string            `json:"kind"`
			Metadata metav1.ListMeta   `json:"metadata"`
			Items    []json.RawMessage `json:"items"`
		}
		if json.Unmarshal(body, &list) != nil || list.Kind == "" || list.Kind == "Status" {
			return errNotJSON
		}
		page := make([]*Object, len(list.Items))
		for i, item := range list.Items {
			if page[i], err = NewObject(of.Resource, item); err != nil {
				return err
			}
		}
		objects, meta = page, list.Metadata
		return nil
	})
	return objects, meta, err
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
	ref := Pods.Ref(namespace, pod)
	if err := ref.check(); err != nil {
		return "", err
	}
	text, _, err := c.attempt(ctx, c.request(http.MethodGet, ref).SubResource("log").SetHeader("Accept", acceptText).
		Param("container", options.Container).
		Param("previous", strconv.FormatBool(options.Previous)).
		Param("tailLines", strconv.Itoa(options.Lines)).
		Param("limitBytes", strconv.Itoa(maxLogBytes)))
	return string(text), err
}

// Version reads the API server's version, which anyone may.
func (c *Client) Version(ctx context.Context) (info version.Info, err error) {
	_, err = c.do(ctx, c.rest.Get().AbsPath("/version"), true, func(body []byte) error {
		if json.Unmarshal(body, &info) != nil || info.GitVersion == "" {
			return errNotJSON
		}
		return nil
	})
	return info, err
}

// Ready fails, naming the server's failed checks, unless the API server is ready to serve.
func (c *Client) Ready(ctx context.Context) error {
	_, _, err := c.attempt(ctx, c.rest.Get().AbsPath("/readyz").SetHeader("Accept", acceptText))
	var failed []string
	for line := range strings.Lines(asError(err).body) {
		if check, ok := strings.CutPrefix(line, "[-]"); ok {
			failed = append(failed, strings.TrimSpace(check))
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("%w: %s", err, strings.Join(failed, "; "))
	}
	return err
}
