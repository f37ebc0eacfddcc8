package httpapi

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"sync"
)

// Signer adds credentials to one attempt, whose URL names the host it goes to. It is called anew for every attempt
// and redirect, and may change the request's header and query.
type Signer interface {
	Sign(request *http.Request) error
}

// Renewer is a Signer whose credentials expire. After a 401 it is told which request was refused, and that request
// is then signed and sent once more.
type Renewer interface {
	Signer
	Expire(refused *http.Request)
}

// SignerFunc makes a Signer of a function.
type SignerFunc func(request *http.Request) error

func (f SignerFunc) Sign(request *http.Request) error { return f(request) }

func Basic(username, password string) Signer {
	return SignerFunc(func(request *http.Request) error {
		request.SetBasicAuth(username, password)
		return nil
	})
}

// Authorization signs with a fixed value of that header.
func Authorization(value string) Signer {
	return SignerFunc(func(request *http.Request) error {
		request.Header.Set("Authorization", value)
		return nil
	})
}

// Session signs with the Authorization value that login returns. It logs in at first use and again after a 401,
// once for all requests under way.
func Session(login func(context.Context) (string, error)) Renewer {
	return &session{login: login}
}

type session struct {
	login func(context.Context) (string, error)

	mu    sync.Mutex
	value string
}

func (s *session) Sign(request *http.Request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.value == "" {
		value, err := s.login(request.Context())
		if err != nil {
			return err
		}
		s.value = value
	}
	request.Header.Set("Authorization", s.value)
	return nil
}

func (s *session) Expire(refused *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if refused.Header.Get("Authorization") == s.value {
		s.value = ""
	}
}

// hideCredentials is for a server that quotes the credentials it refuses.
func hideCredentials(response *Response, signed *http.Request) {
	authorization := signed.Header.Get("Authorization")
	_, password, _ := signed.BasicAuth()
	// The scheme ends at a space, or in DC/OS's "token=" at the equals sign.
	for _, secret := range []string{authorization[strings.IndexAny(authorization, " =")+1:], password} {
		if secret != "" {
			response.Body = bytes.ReplaceAll(response.Body, []byte(secret), []byte("(hidden)"))
		}
	}
}
