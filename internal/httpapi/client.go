// Package httpapi calls a JSON API that several equal hosts serve. It finds the host that works, sends again only
// what is safe to send again, and never mistakes a proxy's page or half an answer for the platform's answer.
// It logs nothing.
package httpapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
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
	// Classify sees every complete answer first, and says what the platform means by it. Nil leaves all Unclassified.
	Classify func(*Response) Verdict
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
	// Header is added to that of the Config.
	Header http.Header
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
	transport, err := NewTransport(config.TLS)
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

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// endpoint is a base URL without credentials, query or trailing slash.
type endpoint struct{ *url.URL }

// parseEndpoint never quotes the text in an error, since it may hold a password.
func parseEndpoint(text string) (endpoint, *url.Userinfo, error) {
	parsed, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	if err != nil || defaultPorts[parsed.Scheme] == "" || parsed.Hostname() == "" {
		return endpoint{}, nil, errors.New("it must be a URL that starts with http:// or https://, such as https://host:8443")
	}
	if parsed.RawQuery != "" || parsed.Fragment != "" {
		return endpoint{}, nil, errors.New("it must be a base URL, with nothing after a ? or #")
	}
	user := parsed.User
	parsed.User = nil
	return endpoint{parsed}, user, nil
}

func (e endpoint) locate(request Request) *url.URL {
	target := *e.URL
	target.RawPath = e.EscapedPath()
	for _, segment := range request.Path {
		escaped := url.PathEscape(segment)
		if segment == "." || segment == ".." {
			escaped = strings.ReplaceAll(segment, ".", "%2E")
		}
		target.Path += "/" + segment
		target.RawPath += "/" + escaped
	}
	target.RawQuery = request.Query.Encode()
	return &target
}

// origin is what decides whether a URL belongs to an endpoint: scheme, host and port.
func origin(u *url.URL) string {
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

// TLS holds PEM text. The zero value verifies servers against the system's authorities.
type TLS struct {
	// CACertificate replaces the system's authorities.
	CACertificate     string
	ClientCertificate string
	ClientKey         string
	// Insecure accepts any server certificate.
	Insecure bool
}

// NewTransport makes connections as the TLS settings say.
func NewTransport(t TLS) (*http.Transport, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: t.Insecure}
	if t.CACertificate != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(t.CACertificate)) {
			return nil, errors.New("tls.ca_certificate holds no PEM certificate: give the file's text, with file(), not its path")
		}
	}
	if (t.ClientCertificate == "") != (t.ClientKey == "") {
		return nil, errors.New("tls.client_certificate and tls.client_key must be set together")
	}
	if t.ClientCertificate != "" {
		pair, err := tls.X509KeyPair([]byte(t.ClientCertificate), []byte(t.ClientKey))
		if err != nil {
			return nil, fmt.Errorf("tls.client_certificate and tls.client_key are not a pair in PEM text: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		// A host that is down often drops packets. Five seconds allow two lost SYNs before the next host is tried.
		DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: defaultReadTimeout,
		MaxIdleConnsPerHost: 16,
		// Below the 30 seconds after which Jetty hangs up, so that a write seldom meets a closing connection.
		IdleConnTimeout:        20 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}, nil
}

// isTLSRefusal reports a handshake that will fail the same way every time.
func isTLSRefusal(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plainText := errors.AsType[tls.RecordHeaderError](err)
	// crypto/tls reports the server's alerts, such as a missing client certificate, only under this name.
	alert, isOp := errors.AsType[*net.OpError](err)
	return untrusted || plainText || errors.Is(err, http.ErrSchemeMismatch) || isOp && alert.Op == "remote error"
}
