// Package marathonstandin is a stateful stand-in for Marathon and the Mesos cluster behind it, for tests and the demo.
//
// It answers as recordings of a real Marathon 1.8.244 do. Its roles and pods follow recordings of 1.9.109 and 1.11. The rest
// of those modes, and all of 0.15.0, follow the releases' source. It shares no code with the provider, so that
// the two cannot agree on a mistake.
//
// Nothing is executed. Words in an app's command, arguments, image or fetch URIs script its tasks:
//
//	exit N         runs for a moment and exits with status N
//	one-survives   exits with status 1, in every instance but the first
//	eat-memory     is killed at its memory limit
//	no-such-image  fails to pull its image
//	no-such-file   fails to fetch its URIs
//	never-starts   stays in TASK_STARTING
//	never-healthy  fails every health check, as does any check of the path /broken (readiness checks too)
//	slow-start     takes 2 s to run and 1.5 s more to turn healthy
//	slow-stop      takes 2 s to stop
//	loses-agent    turns TASK_UNREACHABLE after a second
//	agent-removed  turns TASK_LOST after a second
//
// Three agents, in the zones az=zone-1 to zone-3, each offer 16 cpus, 32 GiB, 4 gpus and the ports 31000 to 32000 to
// the role "*". Offers never run out, but an app that asks for more than one of them holds waits in the launch queue.
package marathonstandin

import (
	"cmp"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

// Version is a Marathon release that the stand-in can play.
type Version string

const (
	// Version015 restarts an app on every PUT, always merges, and knows only the old networking syntax.
	Version015 Version = "0.15.0"
	// Version18 is the recorded release, and the default.
	Version18 Version = "1.8.244"
	// Version19 adds role and enforceRole, and removes the acceptedResourceRoles that an app cannot use.
	Version19 Version = "1.9.109"
	// Version111 refuses those instead, adds resourceLimits, and counts a restart as a change of configuration.
	Version111 Version = "1.11.0"
)

// Options configure a stand-in. The zero value is one Marathon 1.8 node that asks for no credentials.
type Options struct {
	Version Version
	// Nodes is the number of Marathon nodes. The first leads and the others stand by.
	Nodes int
	// Port is the first node's port on 127.0.0.1. Zero picks a free one.
	Port int
	// BasePath is put before every route, as DC/OS does with /service/marathon.
	BasePath string
	// Speed divides every scripted delay, launch backoff and check interval. Zero means 1.
	Speed float64

	// TLS serves HTTPS under the certificate that CACertificate returns. ClientCAs also demands a client certificate.
	TLS       bool
	ClientCAs *x509.CertPool

	// Username and Password demand HTTP basic authentication. The user ReadOnlyUsername, with the same password, may only read.
	Username, Password, ReadOnlyUsername string
	// Token is a DC/OS token that is accepted until ExpireTokens.
	Token string
	// ServiceAccounts holds the public keys of the DC/OS accounts that may log in at LoginURL.
	ServiceAccounts map[string]*rsa.PublicKey
	// TokenLifetime is how long a token from a login lasts. Zero means five days.
	TokenLifetime time.Duration

	// DefaultNetwork, MaxServicePort and MaxDeployments are Marathon's --default_network_name, --local_port_max and
	// --max_running_deployments.
	DefaultNetwork string
	MaxServicePort int
	MaxDeployments int
	// Bare starts Marathon without the features secrets, external_volumes and gpu_resources, and without the Mesos
	// role that persistent volumes need.
	Bare bool

	clock func() time.Time
}

// Server is a running stand-in. Its methods are safe for concurrent use.
type Server struct {
	options Options
	nodes   []*httptest.Server
	routes  *http.ServeMux

	mu           sync.Mutex
	release      Version
	leader       int
	leaderless   bool
	electedAt    time.Time
	startedAt    time.Time
	now          time.Time // how far the simulation has run
	lastVersion  time.Time
	services     map[string]*service
	busy         map[string]*service // those that the next tick may change
	groups       map[string]string   // id to version
	enforcesRole map[string]bool     // by group
	deployments  []*deployment
	launches     int
	launcherDead bool                 // for good, once it has met a pod that it cannot describe
	tokens       map[string]time.Time // to their expiry
	logins       int
	requests     []Request
}

// Start starts a stand-in on loopback. The caller closes it.
func Start(options Options) (*Server, error) {
	options.Speed = cmp.Or(options.Speed, 1)
	options.MaxServicePort = cmp.Or(options.MaxServicePort, 20000)
	options.MaxDeployments = cmp.Or(options.MaxDeployments, 100)
	options.TokenLifetime = cmp.Or(options.TokenLifetime, 5*24*time.Hour)
	if options.clock == nil {
		options.clock = time.Now
	}
	s := &Server{
		options:      options,
		release:      cmp.Or(options.Version, Version18),
		now:          options.clock(),
		startedAt:    options.clock().Add(-time.Second),
		services:     map[string]*service{},
		busy:         map[string]*service{},
		groups:       map[string]string{"/": stamp(time.Unix(0, 0))},
		enforcesRole: map[string]bool{},
		tokens:       map[string]time.Time{},
	}
	if options.Token != "" {
		s.tokens[options.Token] = s.now.AddDate(1, 0, 0)
	}
	s.routes = s.newRoutes()

	port := options.Port
	for node := range max(options.Nodes, 1) {
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("starting the Marathon stand-in: %w", err)
		}
		port = 0
		s.nodes = append(s.nodes, &httptest.Server{Listener: listener, Config: &http.Server{
			Handler:           s.nodeHandler(node),
			ReadHeaderTimeout: time.Minute,
			ErrorLog:          log.New(io.Discard, "", 0), // tests refuse its certificate on purpose
		}})
	}
	for _, node := range s.nodes {
		if !options.TLS {
			node.Start()
			continue
		}
		if options.ClientCAs != nil {
			node.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: options.ClientCAs}
		}
		node.StartTLS()
	}
	return s, nil
}

// New starts a stand-in that lasts as long as the test.
func New(t testing.TB, options Options) *Server {
	t.Helper()
	s, err := Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Close stops every node.
func (s *Server) Close() {
	for node := range s.nodes {
		s.StopNode(node)
	}
}

// URL is the first node's address, with the base path.
func (s *Server) URL() string { return s.URLs()[0] }

// URLs are the addresses of all nodes, with the base path.
func (s *Server) URLs() []string {
	urls := make([]string, len(s.nodes))
	for i, node := range s.nodes {
		urls[i] = node.URL + s.options.BasePath
	}
	return urls
}

// LoginURL is where a DC/OS service account logs in.
func (s *Server) LoginURL() string { return s.nodes[0].URL + loginPath }

// CACertificate is the PEM certificate to trust when Options.TLS is set.
func (s *Server) CACertificate() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.nodes[0].Certificate().Raw}))
}
