package httpapi

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

var (
	read  = Request{Path: []string{"things"}}
	write = Request{Method: http.MethodPost, Path: []string{"things"}, Body: []byte(`{"a":1}`)}
)

// host answers with each handler in turn, and with the last one from then on.
type host struct {
	*httptest.Server
	calls atomic.Int32
}

func newHost(t *testing.T, handlers ...http.HandlerFunc) *host {
	t.Helper()
	h := &host{}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(h.calls.Add(1)), len(handlers))-1](w, r)
	}))
	t.Cleanup(h.Close)
	return h
}

func reply(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = fmt.Fprintf(w, "[%q]", fmt.Sprintf("%s %s %s %s", r.Method, r.RequestURI, r.Header.Get("Authorization"), body))
}

func newClient(t *testing.T, config Config, endpoints ...string) *Client {
	t.Helper()
	config.Platform, config.Endpoints = "Test", endpoints
	if config.RetryFor == 0 {
		config.RetryFor = time.Nanosecond
	}
	client, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func wantEcho(t *testing.T, client *Client, request Request, want string) {
	t.Helper()
	response, err := client.Do(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	if err := response.Decode(&got); err != nil || strings.TrimSpace(got[0]) != want {
		t.Fatalf("the server saw %q (%v), want %q", got, err, want)
	}
}

func TestFaultsRepeatReadsButNotWrites(t *testing.T) {
	for name, fault := range map[string]http.HandlerFunc{
		"500":              reply(500, `{"message":"oops"}`),
		"a proxy's 404":    reply(404, "<html><title>Not Found</title></html>"),
		"an empty 404":     reply(404, ""),
		"a page with 200":  reply(200, "<html>Sign in</html>"),
		"half the JSON":    reply(200, `{"a":`),
		"a short body":     reply(200, `{}`, "Content-Length", "99"),
		"a cut connection": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"a hang": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			read, write := read, write
			read.Timeout, write.Timeout = time.Second, time.Second
			wantEcho(t, newClient(t, Config{}, newHost(t, fault, echo).URL), read, "GET /things")

			server := newHost(t, fault, echo)
			_, err := newClient(t, Config{}, server.URL).Do(t.Context(), write)
			if _, lost := errors.AsType[*LostAnswerError](err); !lost || server.calls.Load() != 1 {
				t.Fatalf("got %v after %d writes, want a lost answer after 1", err, server.calls.Load())
			}
		})
	}
}

func TestWritesPassHostsThatDidNothing(t *testing.T) {
	standby, active, dead := newHost(t, reply(503, "standby")), newHost(t, echo), newHost(t, echo)
	dead.Close()
	client := newClient(t, Config{Classify: func(r *Response) Verdict {
		if string(r.Body) == "standby" {
			return Standby
		}
		return Unclassified
	}}, dead.URL, standby.URL, active.URL)
	wantEcho(t, client, write, `POST /things  {"a":1}`)
	wantEcho(t, client, read, "GET /things")
	if standby.calls.Load() != 1 {
		t.Errorf("the standby got %d calls: the working endpoint was not remembered", standby.calls.Load())
	}
}

func TestJudgeMakesAnErrorFinal(t *testing.T) {
	server := newHost(t, reply(500, `{"message":"bad input"}`))
	response, err := newClient(t, Config{Classify: func(*Response) Verdict { return Answer }}, server.URL).Do(t.Context(), read)
	if err != nil || response.Summary() != "HTTP 500 (bad input)" || server.calls.Load() != 1 {
		t.Fatalf("got %v, %v after %d calls", response, err, server.calls.Load())
	}
}

func TestRetryAfterIsHonouredForWrites(t *testing.T) {
	server, start := newHost(t, reply(429, "", "Retry-After", "1"), echo), time.Now()
	wantEcho(t, newClient(t, Config{}, server.URL), write, `POST /things  {"a":1}`)
	if waited := time.Since(start); waited < time.Second {
		t.Errorf("sent again after %s", waited)
	}
}

func TestEndlessThrottlingEnds(t *testing.T) {
	server := newHost(t, reply(429, "", "Retry-After", "0"))
	_, err := newClient(t, Config{RetryFor: time.Hour}, server.URL).Do(t.Context(), write)
	if _, unreachable := errors.AsType[*UnreachableError](err); !unreachable || server.calls.Load() != maxThrottled+1 {
		t.Fatalf("got %v after %d calls", err, server.calls.Load())
	}
}

func TestATokenThatNoHeaderCanHoldFailsAtOnce(t *testing.T) {
	_, err := newClient(t, Config{RetryFor: time.Hour, Signer: Authorization("hunter2\nx")}, newHost(t, echo).URL).Do(t.Context(), read)
	if err == nil || !strings.Contains(err.Error(), "invalid header") || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v", err)
	}
}

func TestARedirectToAFailingHostSkipsNoEndpoint(t *testing.T) {
	failing := newHost(t, reply(502, "Bad Gateway"))
	standby := newHost(t, reply(307, "", "Location", failing.URL+"/things"))
	wantEcho(t, newClient(t, Config{}, standby.URL, newHost(t, echo).URL, failing.URL), read, "GET /things")
}

func TestRedirectsStayInTheCluster(t *testing.T) {
	other := newHost(t, echo)
	standby := newHost(t, reply(307, "", "Location", other.URL+"/things?x=1"))
	signed := Config{Signer: Authorization("secret")}

	_, err := newClient(t, signed, standby.URL).Do(t.Context(), write)
	if err == nil || !strings.Contains(err.Error(), other.URL+", which is not among") || other.calls.Load() != 0 {
		t.Fatalf("got %v, and the outsider got %d calls", err, other.calls.Load())
	}
	wantEcho(t, newClient(t, signed, standby.URL, other.URL), write, `POST /things?x=1 secret {"a":1}`)

	circle := newHost(t, reply(307, "", "Location", "/things"))
	if _, err := newClient(t, signed, circle.URL).Do(t.Context(), read); err == nil || !strings.Contains(err.Error(), "circle") {
		t.Fatalf("got %v", err)
	}
}

func TestSessionIsRenewedOnce(t *testing.T) {
	logins := 0
	config := Config{Signer: Session(func(context.Context) (string, error) {
		logins++
		return fmt.Sprint("token", logins), nil
	})}
	client := newClient(t, config, newHost(t, reply(401, ""), echo, reply(401, "<html></html>")).URL)
	wantEcho(t, client, write, `POST /things token2 {"a":1}`)
	if _, err := client.Do(t.Context(), read); !errors.Is(err, app.ErrDenied) || logins != 3 {
		t.Fatalf("got %v after %d logins", err, logins)
	}
}

func TestNamesStayTextAndPasswordsStayOut(t *testing.T) {
	server := newHost(t, echo)
	client := newClient(t, Config{}, strings.Replace(server.URL, "://", "://me:hunter2@", 1)+"/base/")
	wantEcho(t, client, Request{Path: []string{"a/b c%?", ".."}}, "GET /base/a%2Fb%20c%25%3F/%2E%2E Basic bWU6aHVudGVyMg==")
	server.Close()
	_, unreachable := client.Do(t.Context(), read)
	_, malformed := New(Config{Endpoints: []string{"me:hunter2@host"}})
	for _, err := range []error{unreachable, malformed} {
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestADenialDoesNotRepeatTheCredentials(t *testing.T) {
	server := newHost(t, reply(401, `{"message":"bad hunter2 or bWU6aHVudGVyMg=="}`))
	for _, signer := range []Signer{Basic("me", "hunter2"), Authorization("token=hunter2 or bWU6aHVudGVyMg==")} {
		_, err := newClient(t, Config{Signer: signer}, server.URL).Do(t.Context(), read)
		if err == nil || !strings.Contains(err.Error(), "bad (hidden)") || strings.Contains(err.Error(), "bWU6") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnswersAreBounded(t *testing.T) {
	server := newHost(t, reply(200, `["far too long"]`))
	_, err := newClient(t, Config{RetryFor: time.Hour}, server.URL).Do(t.Context(), Request{MaxBytes: 8})
	if err == nil || !strings.Contains(err.Error(), "too large") {
		t.Fatalf("got %v", err)
	}
}

func TestAnOutageIsWaitedOutOnlyOnce(t *testing.T) {
	server := newHost(t, reply(502, "Bad Gateway"))
	client := newClient(t, Config{}, server.URL)
	for _, want := range []int32{2, 3} {
		_, err := client.Do(t.Context(), read)
		if _, unreachable := errors.AsType[*UnreachableError](err); !unreachable || server.calls.Load() != want {
			t.Fatalf("got %v after %d calls, want %d", err, server.calls.Load(), want)
		}
	}
}

func TestCancelEndsTheRetries(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := newHost(t, func(w http.ResponseWriter, _ *http.Request) { cancel(); w.WriteHeader(http.StatusServiceUnavailable) })
	if _, err := newClient(t, Config{RetryFor: time.Hour}, server.URL).Do(ctx, read); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestTLSIsVerifiedUnlessSwitchedOff(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(echo))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	if _, err := newClient(t, Config{RetryFor: time.Hour}, server.URL).Do(t.Context(), write); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Fatalf("got %v", err)
	}
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for _, settings := range []TLS{{CACertificate: authority}, {Insecure: true}} {
		wantEcho(t, newClient(t, Config{TLS: settings}, server.URL), read, "GET /things")
	}
	for _, settings := range []TLS{{CACertificate: "ca.pem"}, {ClientKey: "key"}, {ClientCertificate: authority, ClientKey: "key"}} {
		if _, err := New(Config{Endpoints: []string{server.URL}, TLS: settings}); err == nil {
			t.Errorf("%+v was accepted", settings)
		}
	}
}
