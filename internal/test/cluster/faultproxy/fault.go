package faultproxy

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"
)

// Fault is a way to break a request.
type Fault string

// These faults never let the request reach the server.
const (
	// Refused drops the connection without an answer. For connections that are refused outright, Close the proxy.
	Refused Fault = "refused"
	// TooManyRequests answers 429 with Retry-After: 1.
	TooManyRequests Fault = "429"
	// Unavailable answers 503.
	Unavailable Fault = "503"
	// ErrorPage answers as a gateway that has lost its route: 404, in HTML.
	ErrorPage Fault = "error-page"
	// LoginPage answers as a single sign-on gateway: 200, in HTML.
	LoginPage Fault = "login-page"
	// Unauthorized answers 401, and Forbidden 403.
	Unauthorized Fault = "401"
	Forbidden    Fault = "403"
	// Redirect answers 307, to the same path at Rule.Location.
	Redirect Fault = "redirect"
	// Hang keeps silent for Rule.HangFor, and then drops the connection.
	Hang Fault = "hang"
)

// These faults strike after the server has acted.
const (
	// Cut drops the connection in place of the answer.
	Cut Fault = "cut"
	// ServerError answers an empty 500, as a standby does whose leader goes away in mid-request.
	ServerError Fault = "500"
	// Truncated sends the headers and half of the body.
	Truncated Fault = "truncated"
	// Endless sends the headers and then blanks without end.
	Endless Fault = "endless"
)

// Forever, as Rule.Times, breaks every request from the nth on.
const Forever = math.MaxInt

// Rule says which requests to break, and how.
type Rule struct {
	Fault Fault
	// Match picks the requests that count. Nil counts all.
	Match func(Request) bool
	// Nth is the first of them to break, and Times how many in a row. Zero means 1 for both.
	Nth, Times int
	// Then runs after the server has acted and before the client hears anything: the moment to kill the client.
	Then func()
	// HangFor limits a Hang. Zero waits until the client gives up.
	HangFor time.Duration
	// Location is the scheme and host of a Redirect.
	Location string
}

func (r Rule) covers(n int) bool {
	first := max(r.Nth, 1)
	return n >= first && n-first < max(r.Times, 1)
}

// answerTime ends an answer that streams, such as a watch, when the proxy must hold it whole.
const answerTime = 30 * time.Second

func (p *Proxy) inject(rule Rule, w http.ResponseWriter, r *http.Request) {
	switch rule.Fault {
	case Refused:
		drop()
	case Hang:
		_, _ = io.Copy(io.Discard, r.Body) // until the body is read, the server cannot see the client leave
		pause(r.Context(), cmp.Or(rule.HangFor, math.MaxInt64))
		drop()
	case TooManyRequests:
		w.Header().Set("Retry-After", "1")
		http.Error(w, "Too many requests", http.StatusTooManyRequests)
	case Unavailable:
		http.Error(w, "No server is available to handle this request", http.StatusServiceUnavailable)
	case Unauthorized:
		w.WriteHeader(http.StatusUnauthorized)
	case Forbidden:
		w.WriteHeader(http.StatusForbidden)
	case ErrorPage:
		page(w, http.StatusNotFound, "404 Not Found")
	case LoginPage:
		page(w, http.StatusOK, "Sign in")
	case Redirect:
		http.Redirect(w, r, rule.Location+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	case Cut, ServerError, Truncated, Endless:
		answer := p.fetch(r)
		if rule.Then != nil {
			rule.Then()
		}
		spoil(rule.Fault, w, answer)
	}
}

func (p *Proxy) fetch(r *http.Request) *httptest.ResponseRecorder {
	limit := answerTime
	if r.URL.Query().Has("watch") {
		limit = time.Second
	}
	// A fresh context: the server acts even if the client leaves, and ReverseProxy does not abort this handler.
	ctx, cancel := context.WithTimeout(p.closing, limit)
	defer cancel()
	answer := httptest.NewRecorder()
	p.forward.ServeHTTP(answer, r.WithContext(ctx))
	return answer
}

func spoil(fault Fault, w http.ResponseWriter, answer *httptest.ResponseRecorder) {
	body := answer.Body.Bytes()
	switch {
	case fault == ServerError:
		w.WriteHeader(http.StatusInternalServerError)
		return
	case fault == Endless:
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		blanks := bytes.Repeat([]byte{' '}, 1<<16)
		for {
			if _, err := w.Write(blanks); err != nil {
				return
			}
		}
	case fault == Truncated && len(body) > 0:
		maps.Copy(w.Header(), answer.Header())
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		w.WriteHeader(answer.Code)
		_, _ = w.Write(body[:len(body)/2])
		_ = http.NewResponseController(w).Flush()
	}
	drop()
}

// drop ends the connection, or the HTTP/2 stream, with nothing more said.
func drop() { panic(http.ErrAbortHandler) }

func page(w http.ResponseWriter, status int, title string) {
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<html><head><title>"+title+"</title></head><body><h1>"+title+"</h1><hr>gateway</body></html>\n")
}
