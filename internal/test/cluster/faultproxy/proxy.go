// Package faultproxy is a reverse proxy on loopback that counts, delays and breaks requests to a test server.
package faultproxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"
)

// Options configure a proxy.
type Options struct {
	// Upstream is the server's URL. The proxy serves HTTPS if the server does, under a certificate of its own.
	Upstream string
	// CACertificate is the PEM that vouches for an HTTPS upstream. Empty trusts the system's authorities.
	CACertificate string
	// Delay is added to every request, as a network's round trip would be.
	Delay time.Duration
}

// Request is one call that reached the proxy.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	// Authorized is true if it carried an Authorization header or a cookie.
	Authorized bool
	// Fault is what the proxy did to it, if anything.
	Fault Fault
}

// Write reports whether the request may change something. A Kubernetes dry run does not.
func (r Request) Write() bool {
	return r.Method != http.MethodGet && r.Method != http.MethodHead && !r.Query.Has("dryRun")
}

func (r Request) String() string {
	line := r.Method + " " + (&url.URL{Path: r.Path, RawQuery: r.Query.Encode()}).String()
	if r.Fault != "" {
		line += " (" + string(r.Fault) + ")"
	}
	return line
}

// Proxy is a running proxy. Its methods are safe for concurrent use. Credentials in headers pass through it; a client
// certificate cannot.
type Proxy struct {
	server    *httptest.Server
	upstream  *url.URL
	transport *http.Transport
	forward   *httputil.ReverseProxy
	closing   context.Context
	close     context.CancelFunc

	mu       sync.Mutex
	delay    time.Duration
	rule     Rule
	matched  int
	requests []Request
}

// Start starts a proxy. The caller closes it.
func Start(options Options) (*Proxy, error) {
	upstream, err := url.Parse(options.Upstream)
	if err != nil {
		return nil, fmt.Errorf("reading the fault proxy's upstream: %w", err)
	}
	var roots *x509.CertPool
	if options.CACertificate != "" {
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM([]byte(options.CACertificate)) {
			return nil, errors.New("the CA certificate of the fault proxy's upstream is not PEM")
		}
	}
	quiet := log.New(io.Discard, "", 0) // broken connections are the point
	p := &Proxy{
		upstream: upstream,
		delay:    options.Delay,
		transport: &http.Transport{
			TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, DisableCompression: true,
		},
	}
	p.closing, p.close = context.WithCancel(context.Background())
	p.forward = &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: upstream.Scheme, Host: upstream.Host}) },
		Transport: p.transport,
		ErrorLog:  quiet,
	}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.Config.ErrorLog = quiet
	if upstream.Scheme == "https" {
		p.server.EnableHTTP2 = true
		p.server.StartTLS()
	} else {
		p.server.Start()
	}
	return p, nil
}

// T is the part of *testing.T that New uses.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// New starts a proxy that lasts as long as the test.
func New(t T, options Options) *Proxy {
	t.Helper()
	p, err := Start(options)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(p.Close)
	return p
}

// Close ends the requests in flight and stops listening, so that connections are refused.
func (p *Proxy) Close() {
	p.close()
	p.server.CloseClientConnections()
	p.server.Close()
	p.transport.CloseIdleConnections()
}

// URL takes the place of the upstream's, and has the same path.
func (p *Proxy) URL() string { return p.server.URL + p.upstream.Path }

// CACertificate is the PEM to trust when the upstream is HTTPS.
func (p *Proxy) CACertificate() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw}))
}

// SetDelay changes Options.Delay.
func (p *Proxy) SetDelay(delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = delay
}

// Break forgets the requests so far, and applies a rule to those that follow.
func (p *Proxy) Break(rule Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rule, p.matched, p.requests = rule, 0, nil
}

// Reset forgets the requests so far, and breaks no more.
func (p *Proxy) Reset() { p.Break(Rule{}) }

// Requests lists the requests since the last Break or Reset, in order of arrival.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Writes lists those of the requests that may change something.
func (p *Proxy) Writes() []Request {
	return slices.DeleteFunc(p.Requests(), func(r Request) bool { return !r.Write() })
}

// Broken lists those of the requests that met a fault.
func (p *Proxy) Broken() []Request {
	return slices.DeleteFunc(p.Requests(), func(r Request) bool { return r.Fault == "" })
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(p.closing, cancel)()
	r = r.WithContext(ctx)

	rule, delay := p.record(r)
	pause(ctx, delay)
	if rule.Fault == "" {
		p.forward.ServeHTTP(w, r)
		return
	}
	p.inject(rule, w, r)
}

// record logs a request, and returns the rule that breaks it or else the zero rule.
func (p *Proxy) record(r *http.Request) (Rule, time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	request := Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query()}
	request.Authorized = r.Header.Get("Authorization")+r.Header.Get("Cookie") != ""
	var applied Rule
	if p.rule.Match == nil || p.rule.Match(request) {
		p.matched++
		if p.rule.covers(p.matched) {
			applied, request.Fault = p.rule, p.rule.Fault
		}
	}
	p.requests = append(p.requests, request)
	return applied, p.delay
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
