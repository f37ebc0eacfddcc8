package faultproxy

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const whole = `{"answer":"whole"}`

type rig struct {
	proxy  *Proxy
	client *http.Client
	acted  atomic.Int32
}

func newRig(t *testing.T, secure bool) *rig {
	r := &rig{}
	upstream := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		r.acted.Add(1)
		_, _ = io.WriteString(w, whole)
	}))
	t.Cleanup(upstream.Close)
	var options Options
	if secure {
		upstream.StartTLS()
		options.CACertificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: upstream.Certificate().Raw}))
	} else {
		upstream.Start()
	}
	options.Upstream = upstream.URL
	r.proxy = New(t, options)
	roots := x509.NewCertPool()
	if secure {
		roots.AppendCertsFromPEM([]byte(r.proxy.CACertificate()))
	}
	r.client = &http.Client{
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return r
}

// post returns status 0 where no answer came, and whether the true answer arrived whole.
func (r *rig) post() (status int, intact bool) {
	response, err := r.client.Post(r.proxy.URL()+"/apps", "application/json", strings.NewReader("{}"))
	if err != nil {
		return 0, false
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	return response.StatusCode, err == nil && string(body) == whole
}

func TestEachFaultBreaksOnlyTheNthRequest(t *testing.T) {
	for fault, want := range map[Fault]struct {
		status int
		acted  int32
	}{
		Refused: {0, 2}, Hang: {0, 2}, TooManyRequests: {429, 2}, Unavailable: {503, 2}, ErrorPage: {404, 2}, LoginPage: {200, 2},
		Unauthorized: {401, 2}, Forbidden: {403, 2}, Redirect: {307, 2},
		Cut: {0, 3}, ServerError: {500, 3}, Truncated: {200, 3}, Endless: {200, 3},
	} {
		for scheme, secure := range map[string]bool{"http": false, "https": true} {
			t.Run(string(fault)+"/"+scheme, func(t *testing.T) {
				r := newRig(t, secure)
				r.proxy.Break(Rule{Fault: fault, Nth: 2, HangFor: 10 * time.Millisecond})
				for n := 1; n <= 3; n++ {
					status, intact := r.post()
					if intact == (n == 2) || (n == 2 && status != want.status) {
						t.Errorf("request %d: status %d, intact %t", n, status, intact)
					}
				}
				if r.acted.Load() != want.acted || len(r.proxy.Writes()) != 3 || len(r.proxy.Broken()) != 1 {
					t.Errorf("the server acted %d times, want %d; logged %v", r.acted.Load(), want.acted, r.proxy.Requests())
				}
			})
		}
	}
}

func TestARuleCountsOnlyWhatItMatches(t *testing.T) {
	r := newRig(t, false)
	r.proxy.Break(Rule{Fault: Unavailable, Times: Forever, Match: func(r Request) bool { return !r.Write() }})
	if _, intact := r.post(); !intact {
		t.Error("a rule for reads broke a write")
	}
	r.proxy.Break(Rule{Fault: Unavailable, Times: 2, Match: Request.Write})
	var statuses []int
	for range 3 {
		status, _ := r.post()
		statuses = append(statuses, status)
	}
	if want := []int{503, 503, 200}; !slices.Equal(statuses, want) {
		t.Errorf("got %v, want %v", statuses, want)
	}
}

func TestThenRunsAfterTheServerActed(t *testing.T) {
	r := newRig(t, false)
	var seen atomic.Int32
	r.proxy.Break(Rule{Fault: Cut, Then: func() { seen.Store(r.acted.Load()) }})
	r.post()
	if seen.Load() != 1 {
		t.Errorf("Then saw %d requests at the server, want 1", seen.Load())
	}
}

func TestDelay(t *testing.T) {
	r := newRig(t, false)
	r.proxy.SetDelay(50 * time.Millisecond)
	start := time.Now()
	if _, intact := r.post(); !intact || time.Since(start) < 50*time.Millisecond {
		t.Errorf("intact %t after %s", intact, time.Since(start))
	}
}
