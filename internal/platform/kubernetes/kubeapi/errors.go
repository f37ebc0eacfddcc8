package kubeapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
)

var (
	errTooLarge = errors.New("the answer is too large")
	errGarbled  = errors.New("the answer is not the API server's JSON; check the host and any proxy in between")
)

// Error is an answer other than success. A 401 or 403 matches app.ErrDenied.
type Error struct {
	// Code is the HTTP status.
	Code int
	// Status is the API server's own account. It is nil when something else answered, such as a
	// proxy. Its message may quote values of the object that was sent.
	Status *metav1.Status

	host string
	hint string
}

func (c *Client) newError(code int, body []byte) *Error {
	e := &Error{Code: code, host: c.Host()}
	var status metav1.Status
	if json.Unmarshal(body, &status) == nil && status.Kind == "Status" && status.Status == metav1.StatusFailure {
		e.Status = &status
	}
	switch {
	case code >= 300 && code < 400:
		e.hint = "redirects are not followed: set host to the API server's own address"
	case errors.Is(e, app.ErrDenied) && c.base.Scheme == "http":
		e.hint = "credentials are sent over https only"
	case code == http.StatusUnauthorized:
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

// BadInput reports whether the server refused the object itself, so that sending it again is useless.
func (e *Error) BadInput() bool {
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

// StatusOf gives the API server's own account of err, or nil.
func StatusOf(err error) *metav1.Status {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return nil
}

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

// IsBadInput reports whether the server refused the object itself.
func IsBadInput(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.BadInput()
}

func hasCode(err error, code int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}
