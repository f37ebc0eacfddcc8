// Package kubeapi talks to a Kubernetes API server: sign-in, single requests, and reads that a
// fleet of apps shares. It uses client-go for credentials and TLS only, and keeps objects as the
// JSON that the server sent, so it needs no scheme, no full discovery and no OpenAPI document.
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
	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"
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

// Client is one cluster, as one user. It is safe for concurrent use. It remembers what it has
// read, so it must not outlive one Terraform plan or apply.
type Client struct {
	settings  Settings
	userAgent string
	base      *url.URL
	transport atomic.Pointer[http.RoundTripper]
	limiter   *rate.Limiter

	firstBackoff   time.Duration
	attemptTimeout time.Duration

	kinds kindCache
	reads readCache
}

// New checks the settings and prepares a client. It sends no request.
func New(settings Settings, userAgent string) (*Client, error) {
	silenceKlog()
	c := &Client{
		settings:     settings,
		userAgent:    userAgent,
		limiter:      rate.NewLimiter(requestsPerSecond, requestBurst),
		firstBackoff: 200 * time.Millisecond,
		// Admission webhooks may hold a write for 34 seconds.
		attemptTimeout: 35 * time.Second,
	}
	base, transport, err := c.signIn()
	if err != nil {
		return nil, err
	}
	c.base = base
	c.transport.Store(&transport)
	return c, nil
}

// Host is the API server's URL, without credentials.
func (c *Client) Host() string { return c.base.String() }

func (c *Client) signIn() (*url.URL, http.RoundTripper, error) {
	config, err := c.settings.restConfig()
	if err != nil {
		return nil, nil, err
	}
	config.UserAgent = c.userAgent
	config.BearerToken = strings.TrimSpace(config.BearerToken)
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil || (base.Scheme != "https" && base.Scheme != "http") {
		// The cause would quote the address, which may hold a password.
		return nil, nil, errors.New("the Kubernetes host is not a URL such as https://cluster.example.com:6443")
	}
	base.User, base.RawQuery, base.Fragment = nil, "", ""
	base.Path, base.RawPath = strings.TrimRight(base.Path, "/"), ""
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, nil, fmt.Errorf("the credentials or certificates for %s cannot be used: %w", base, err)
	}
	return base, transport, nil
}

// renewCredentials reads the kubeconfig and token file again, since whoever issued an expired
// token may have written a new one. Exec plugins are run again by client-go itself.
func (c *Client) renewCredentials() {
	base, transport, err := c.signIn()
	if err == nil && *base == *c.base {
		c.transport.Store(&transport)
	}
}
