// Package httpapi calls a JSON API that several equal hosts serve. It finds the host that works, sends again only
// what is safe to send again, and never mistakes a proxy's page or half an answer for the platform's answer.
// It logs nothing.
package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"
)

const (
	// defaultReadTimeout is far above a healthy server's delay, yet leaves time to try another host.
	defaultReadTimeout = 10 * time.Second
	// defaultWriteTimeout is longer, because a write that times out cannot simply be sent again.
	defaultWriteTimeout = 20 * time.Second
	// defaultRetryFor covers a short leader election, and still reports a wrong address soon.
	defaultRetryFor = 10 * time.Second
	defaultMaxBytes = 128 << 20
)

// Config describes one cluster.
type Config struct {
	// Platform names the API in errors, such as "Marathon".
	Platform string
	// Endpoints are base URLs, which may have a path. A user and password in one stand in for a missing Signer.
	Endpoints []string
	TLS       TLS
	// Signer adds credentials to each attempt. Nil sends none.
	Signer Signer
	// Judge sees every complete answer first, and says what the platform means by it. Nil leaves all Unjudged.
	Judge func(*Response) Verdict
	// Header is added to every request.
	Header http.Header
	// RetryFor is how long a request keeps trying while no endpoint works. Zero means 10 seconds.
	RetryFor time.Duration
}

// Request is one call, without its host.
type Request struct {
	// Method is GET when empty.
	Method string
	// Path holds the segments below the endpoint. Each is escaped, so a name stays one segment whatever it holds.
	Path  []string
	Query url.Values
	// Body is JSON.
	Body []byte
	// Text asks for plain text instead of JSON.
	Text bool
	// Repeatable marks a write that does no harm when it arrives twice. Reads always are.
	Repeatable bool
	// Timeout is how long a host may stay silent. Zero means 10 seconds for a read and 20 for a write.
	// It doubles for the attempt after one that ran out.
	Timeout time.Duration
	// MaxBytes bounds the answer. Zero means 128 MiB.
	MaxBytes int64
}

func (r Request) withDefaults() Request {
	r.Method = cmp.Or(r.Method, http.MethodGet)
	r.MaxBytes = cmp.Or(r.MaxBytes, defaultMaxBytes)
	if r.Method == http.MethodGet {
		r.Repeatable = true
		r.Timeout = cmp.Or(r.Timeout, defaultReadTimeout)
	}
	r.Timeout = cmp.Or(r.Timeout, defaultWriteTimeout)
	return r
}

// Client is safe for concurrent use.
type Client struct {
	config    Config
	endpoints []endpoint
	transport http.RoundTripper
	// working is the index of the endpoint that answered last.
	working atomic.Int32
	// down is set while the latest request found no endpoint, so that the reads of many resources do not each wait out RetryFor.
	down atomic.Bool
}

// New checks the settings. It contacts nobody.
func New(config Config) (*Client, error) {
	if len(config.Endpoints) == 0 {
		return nil, fmt.Errorf("no %s endpoint is set", config.Platform)
	}
	transport, err := newTransport(config.TLS)
	if err != nil {
		return nil, err
	}
	config.RetryFor = cmp.Or(config.RetryFor, defaultRetryFor)
	client := &Client{config: config, transport: transport}
	for i, text := range config.Endpoints {
		parsed, user, err := parseEndpoint(text)
		if err != nil {
			return nil, fmt.Errorf("%s endpoint %d: %w", config.Platform, i+1, err)
		}
		if user != nil && client.config.Signer == nil {
			password, _ := user.Password()
			client.config.Signer = Basic(user.Username(), password)
		}
		client.endpoints = append(client.endpoints, parsed)
	}
	return client, nil
}

// Endpoints returns the base URLs in their given order, without credentials.
func (c *Client) Endpoints() []string {
	urls := make([]string, len(c.endpoints))
	for i, e := range c.endpoints {
		urls[i] = e.String()
	}
	return urls
}

// Do returns the platform's own answer, whatever its status. Failing that, the error is a *DeniedError, a
// *LostAnswerError (a write may have landed), an *UnreachableError (none did, unless it was Repeatable), the
// Signer's, or the context's.
func (c *Client) Do(ctx context.Context, request Request) (*Response, error) {
	call := &call{client: c, request: request.withDefaults(), endpoints: c.endpoints, current: int(c.working.Load()), minRounds: 1}
	if !c.down.Load() {
		call.minRounds, call.deadline = 2, time.Now().Add(c.config.RetryFor)
	}
	response, err := call.run(ctx)
	if _, unreachable := errors.AsType[*UnreachableError](err); unreachable {
		c.down.Store(true)
	} else if ctx.Err() == nil {
		c.down.Store(false)
		c.working.Store(int32(call.current))
	}
	return response, err
}

// DoAt is Do with one try at one base URL, which gets the credentials: the caller must know that it belongs to
// the cluster. It serves to probe each endpoint, and to reach a node that the platform itself named.
func (c *Client) DoAt(ctx context.Context, baseURL string, request Request) (*Response, error) {
	only, _, err := parseEndpoint(baseURL)
	if err != nil {
		return nil, fmt.Errorf("%s address: %w", c.config.Platform, err)
	}
	return (&call{client: c, request: request.withDefaults(), endpoints: []endpoint{only}, minRounds: 1}).run(ctx)
}
