// Package kubeapi talks to a Kubernetes API server: sign-in, single requests, and lists and watches that
// many apps share. It uses client-go's rest and pager packages, and needs no scheme and no full discovery.
//
// Objects stay the JSON that the server sent. client-go's dynamic client would decode every item
// of a shared list into maps, although most callers want a typed object or only the metadata.
// In BenchmarkList that takes about three times the time and the memory.
package kubeapi

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
)

// The rate is a guard against a runaway loop. Fairness is the server's job, which it does with
// 429 answers; client-go's default of 5 a second would throttle ten parallel waits.
const (
	requestsPerSecond = 300
	requestBurst      = 600
)

// silenceKlog stops client-go's own logging, which goes to standard error and can quote credentials.
var silenceKlog = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Client is one cluster, as one user. It is safe for concurrent use. It caches what it has
// read, so it must not outlive one Terraform plan or apply.
type Client struct {
	settings  Settings
	userAgent string
	base      *url.URL
	rest      *rest.RESTClient
	// signedIn is client-go's transport, which adds TLS and the credentials.
	signedIn atomic.Pointer[http.RoundTripper]

	firstBackoff   time.Duration
	attemptTimeout time.Duration

	kinds   *kindCache
	lists   *listCache
	watches *watches
	// schemas holds, by apiVersion, the function that reads its OpenAPI document once.
	schemas sync.Map
}

// New checks the settings and prepares a client. It sends no request.
func New(settings Settings, userAgent string) (*Client, error) {
	silenceKlog()
	c := &Client{
		settings:       settings,
		userAgent:      userAgent,
		firstBackoff:   200 * time.Millisecond, // Three doubling pauses outlast an etcd leader election (1 second).
		attemptTimeout: 35 * time.Second,       // Admission webhooks may hold a write for 34 seconds.
		kinds:          &kindCache{served: map[string][]metav1.APIResource{}, crdWritten: map[string]time.Time{}, hasStatus: map[Resource]bool{}},
		lists:          &listCache{collections: map[Ref]*collection{}, polled: map[readKey]bool{}, lastWrite: map[writeKey]int{}},
		watches:        &watches{open: map[Ref]*sharedWatch{}, pausedUntil: map[Ref]time.Time{}},
	}
	if err := c.signIn(); err != nil {
		return nil, err
	}
	content := rest.ClientContentConfig{
		ContentType:        runtime.ContentTypeJSON,
		AcceptContentTypes: runtime.ContentTypeJSON,
		// rest needs a negotiator, even where it only passes bytes through.
		Negotiator: runtime.NewClientNegotiator(runtime.NewSimpleNegotiatedSerializer(runtime.SerializerInfo{}), schema.GroupVersion{}),
	}
	limiter := flowcontrol.NewTokenBucketRateLimiter(requestsPerSecond, requestBurst)
	var err error
	c.rest, err = rest.NewRESTClient(c.base, "", content, limiter, &http.Client{Transport: transport{c}})
	return c, err
}

// Host is the API server's URL, without credentials.
func (c *Client) Host() string { return c.base.String() }

// signIn loads the credentials. It runs again after a 401, since whoever issued an expired token
// may have written a new one. client-go itself runs an exec plugin again.
func (c *Client) signIn() error {
	config, err := c.settings.restConfig()
	if err != nil {
		return err
	}
	config.UserAgent = c.userAgent
	config.BearerToken = strings.TrimSpace(config.BearerToken)
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil || (base.Scheme != "https" && base.Scheme != "http") {
		// The cause would quote the address, which may hold a password.
		return errors.New("the Kubernetes host is not a URL such as https://cluster.example.com:6443")
	}
	base.User, base.RawQuery, base.Fragment = nil, "", ""
	base.Path, base.RawPath = strings.TrimRight(base.Path, "/"), ""
	if c.base == nil {
		c.base = base
	} else if *base != *c.base {
		return errors.New("the kubeconfig now names another cluster")
	}
	signedIn, err := rest.TransportFor(config)
	if err != nil {
		return fmt.Errorf("the credentials or certificates for %s cannot be used: %w", base, err)
	}
	c.signedIn.Store(&signedIn)
	return nil
}
