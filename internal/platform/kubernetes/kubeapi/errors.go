package kubeapi

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
)

// maxRetryAfter keeps a proxy's Retry-After header from stalling a plan for hours.
const maxRetryAfter = 30 * time.Second

var (
	errNoAnswer    = errors.New("no answer in time")
	errTooLarge    = errors.New("the answer is too large")
	errListTooLong = errors.New("the list is too long")
	errNotJSON     = errors.New("the answer is not the API server's JSON; check the host and any proxy in between")
)

// connectionError is a request that got no usable answer.
type connectionError struct {
	host string
	err  error
}

func (e *connectionError) Error() string {
	return fmt.Sprintf("asking the Kubernetes API at %s: %v", e.host, e.err)
}
func (e *connectionError) Unwrap() error { return e.err }

// Error is an answer other than success. A 401 or 403 matches app.ErrDenied.
type Error struct {
	// Code is the HTTP status.
	Code int
	// Status is the body of the API server's answer. It is nil when something else answered, such as a
	// proxy. Its message may quote values of the object that was sent.
	Status *metav1.Status

	host, hint, body string
	retryAfter       time.Duration
}

func (c *Client) newError(response *http.Response, body []byte) *Error {
	e := &Error{Code: response.StatusCode, host: c.Host(), body: string(body)}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16); err == nil {
		e.retryAfter = min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	var status metav1.Status
	if json.Unmarshal(body, &status) == nil && status.Kind == "Status" && status.Status == metav1.StatusFailure {
		e.Status = &status
	}
	switch {
	case e.Code < http.StatusBadRequest:
		e.hint = "redirects are not followed: set host to the API server's own address"
	case errors.Is(e, app.ErrDenied) && c.base.Scheme == "http":
		e.hint = "credentials are sent over https only"
	case e.Code == http.StatusUnauthorized:
		e.hint = e.host + " did not accept the credentials, which may have expired"
	}
	return e
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%s answered %d %s", e.host, e.Code, http.StatusText(e.Code))
	if e.Status != nil && e.Status.Message != "" {
		text = e.Status.Message
	}
	if e.hint != "" {
		text += " (" + e.hint + ")"
	}
	return text
}

// Is makes a refusal match app.ErrDenied.
func (e *Error) Is(target error) bool {
	return target == app.ErrDenied && (e.Code == http.StatusUnauthorized || e.Code == http.StatusForbidden)
}

// asError returns the *Error in err, or an empty one.
func asError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{}
}

func hasCode(err error, code int) bool { return asError(err).Code == code }

// IsBadInput reports whether the server refused the object itself, so that sending it again is useless.
func IsBadInput(err error) bool {
	e := asError(err)
	if e.Status == nil {
		return false
	}
	switch e.Code {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge:
		return true
	case http.StatusInternalServerError:
		// Server-side apply reports what it cannot decode as a 500 with no reason. Faults of the
		// server's own that also lack one start with "etcdserver" or "rpc error".
		for _, phrase := range []string{"failed to create typed", "failed to convert", "unrecognized type", "cannot unmarshal"} {
			if strings.Contains(e.Status.Message, phrase) {
				return true
			}
		}
	}
	return false
}

// StatusOf gives the Status with which the API server answered, or nil.
func StatusOf(err error) *metav1.Status { return asError(err).Status }

// IsNotFound reports whether the API server itself said that a named object does not exist (on a
// write, that may be the namespace). A proxy's 404, or that of an unknown path, does not count.
func IsNotFound(err error) bool {
	status := StatusOf(err)
	return status != nil && status.Reason == metav1.StatusReasonNotFound && status.Details != nil && status.Details.Name != ""
}

// IsConflict reports a stale resourceVersion or uid, or a field that another manager owns.
func IsConflict(err error) bool {
	status := StatusOf(err)
	return status != nil && status.Code == http.StatusConflict
}

// IsForbidden reports that the user is signed in, and that RBAC or an admission rule said no.
func IsForbidden(err error) bool { return hasCode(err, http.StatusForbidden) }

// IsTransient reports whether the same request may well succeed later.
func IsTransient(err error) bool {
	failed, ok := errors.AsType[*connectionError](err)
	if code := asError(err).Code; code != 0 || !ok {
		return code == http.StatusTooManyRequests || code == http.StatusRequestTimeout ||
			(code >= http.StatusInternalServerError && code != http.StatusNotImplemented && !IsBadInput(err))
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	// client-go flattens the failure of an exec plugin to text.
	return !untrusted && !errors.Is(err, errTooLarge) && !strings.HasPrefix(failed.err.Error(), "getting credentials:")
}
