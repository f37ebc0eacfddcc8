package kubeapi

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

func answerWith(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { reply(w, code, body) }
}

func TestRetries(t *testing.T) {
	cut := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for _, tc := range []struct {
		name                        string
		first                       http.HandlerFunc
		readRepeated, writeRepeated bool
	}{
		{"throttled", answerWith(429, ""), true, true},
		{"expired token", answerWith(401, ""), true, true},
		{"unavailable", answerWith(503, "<html>"), true, false},
		{"unavailable, with Retry-After", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "0")
			reply(w, 503, "")
		}, true, false},
		{"storage fault", answerWith(500, failure(500, "", "", "etcdserver: leader changed")), true, false},
		{"cut connection", cut, true, false},
		{"truncated body", answerWith(200, webJSON[:30]), true, false},
		{"sign-in page", answerWith(200, "<html>"), true, false},
		{"someone else's JSON", answerWith(200, `{"ok":true}`), true, false},
		{"bad input as a 500", answerWith(500, failure(500, "", "", "failed to create typed patch object")), false, false},
		{"forbidden", answerWith(403, failure(403, "Forbidden", "web", "no")), false, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var seen atomic.Int32
			client := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if seen.Add(1) == 1 {
					tc.first(w, r)
					return
				}
				reply(w, http.StatusOK, webJSON)
			}))
			if _, err := client.Get(t.Context(), web); (err == nil) != tc.readRepeated {
				t.Errorf("read: %v", err)
			}
			seen.Store(0)
			_, err := client.Apply(t.Context(), web, []byte(webJSON), WriteOptions{})
			if (err == nil) != tc.writeRepeated || (err != nil && IsTransient(err) != tc.readRepeated) {
				t.Errorf("write: %v, transient %t", err, IsTransient(err))
			}
		})
	}
}

func TestOnlyTheServersOwnWordMeansGone(t *testing.T) {
	for _, tc := range []struct {
		name         string
		answer       http.HandlerFunc
		gone, denied bool
	}{
		{"not found", answerWith(404, failure(404, "NotFound", "web", "not found")), true, false},
		{"a proxy's page", answerWith(404, "<html>"), false, false},
		{"a gateway's JSON", answerWith(404, `{"code":404,"reason":"NotFound"}`), false, false},
		{"an unknown path", answerWith(404, failure(404, "NotFound", "", "could not find the requested resource")), false, false},
		{"unauthorized", answerWith(401, failure(401, "Unauthorized", "", "Unauthorized")), false, true},
		{"forbidden", answerWith(403, failure(403, "Forbidden", "web", "no")), false, true},
	} {
		_, err := serve(t, tc.answer).Get(t.Context(), web)
		if err == nil || IsNotFound(err) != tc.gone || errors.Is(err, app.ErrDenied) != tc.denied {
			t.Errorf("%s: got %v", tc.name, err)
		}
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	elsewhere := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	_, err := serve(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect)).Get(t.Context(), web)
	if err == nil || !strings.Contains(err.Error(), "redirects are not followed") {
		t.Errorf("got %v", err)
	}
}

func TestHangEnds(t *testing.T) {
	client := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(20*time.Millisecond, cancel)
	if _, err := client.Get(ctx, web); !errors.Is(err, context.Canceled) {
		t.Errorf("on Ctrl-C: %v", err)
	}
	client.attemptTimeout = 20 * time.Millisecond
	if _, err := client.Get(t.Context(), web); !errors.Is(err, errNoAnswer) {
		t.Errorf("at the deadline: %v", err)
	}
}

func TestEndlessAnswerIsCutOff(t *testing.T) {
	client := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for chunk := make([]byte, 1<<20); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	}))
	if _, err := client.Get(t.Context(), web); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestNamesStayText(t *testing.T) {
	var path atomic.Value
	client := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path.Store(r.URL.Path)
		reply(w, http.StatusOK, webJSON)
	}))
	const odd = "system:a b?c#d"
	if _, err := client.Get(t.Context(), Deployments.Ref("shop", odd)); err != nil || path.Load() != "/apis/apps/v1/namespaces/shop/deployments/"+odd {
		t.Errorf("asked for %v: %v", path.Load(), err)
	}
	for _, name := range []string{"", "..", "web/scale", "a%2Fb"} {
		for _, ref := range []Ref{Deployments.Ref("shop", name), Deployments.Ref(name, "web")} {
			if _, err := client.Get(t.Context(), ref); err == nil {
				t.Errorf("%s was sent", ref)
			}
		}
	}
}

func TestListStartsOverWhenItsTokenExpires(t *testing.T) {
	server := newStore(1, 1200)
	var seen atomic.Int32
	client := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if seen.Add(1) == 2 {
			reply(w, http.StatusGone, failure(410, "Expired", "", "too old"))
			return
		}
		server.ServeHTTP(w, r)
	}))
	if objects, err := client.List(t.Context(), Deployments, "ns0", Filter{}); err != nil || len(objects) != 1200 {
		t.Errorf("got %d objects, %v", len(objects), err)
	}
}

func TestListFallsBackToSmallPages(t *testing.T) {
	server := newStore(1, 60)
	client := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("limit") != strconv.Itoa(smallPageSize) {
			_, _ = w.Write(make([]byte, maxAnswerBytes+1))
			return
		}
		server.ServeHTTP(w, r)
	}))
	if objects, err := client.List(t.Context(), Deployments, "ns0", Filter{}); err != nil || len(objects) != 60 {
		t.Errorf("got %d objects, %v", len(objects), err)
	}
}

func TestWriteSendsItsOptionsAndReturnsWarnings(t *testing.T) {
	client := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Warning", `299 - "`+r.Header.Get("Content-Type")+" "+r.URL.RawQuery+`"`)
		reply(w, http.StatusOK, webJSON)
	}))
	object, err := client.Apply(t.Context(), web, []byte(webJSON), WriteOptions{Manager: "m", Force: true, DryRun: true})
	want := "application/apply-patch+yaml dryRun=All&fieldManager=m&fieldValidation=Strict&force=true"
	if err != nil || !slices.Equal(object.Warnings, []string{want}) {
		t.Errorf("got %+v, %v", object, err)
	}
	object, err = client.Create(t.Context(), web, []byte(webJSON), WriteOptions{Manager: "m", DryRun: true})
	if err != nil || !slices.Equal(object.Warnings, []string{"application/json dryRun=All&fieldManager=m"}) {
		t.Errorf("got %+v, %v", object, err)
	}
}
