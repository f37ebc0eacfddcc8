package yarnapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
)

// Refusal is an answer other than success. Its status says little: YARN answers 500 to bad input and 404 to a bad body.
type Refusal struct {
	Status  int
	Message string

	code            int
	exception       string
	fromServicesAPI bool
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("YARN answered HTTP %d: %s", r.Status, r.Message)
}

// RefusedWith reports whether err is a Refusal whose message holds one of the fragments.
func RefusedWith(err error, fragments ...string) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && slices.ContainsFunc(fragments, func(fragment string) bool { return strings.Contains(refusal.Message, fragment) })
}

func parseRefusal(response *httpapi.Response) *Refusal {
	type exception struct{ Exception, Message string }
	var body struct {
		exception
		RemoteException exception
		Diagnostics     string
		Code            int
	}
	if json.Unmarshal(response.Body, &body) != nil {
		return &Refusal{Status: response.Status, Message: response.Summary()}
	}
	return &Refusal{
		Status:          response.Status,
		Message:         strings.TrimSpace(cmp.Or(body.Diagnostics, body.RemoteException.Message, body.Message, "no reason given")),
		code:            body.Code,
		exception:       cmp.Or(body.RemoteException.Exception, body.Exception),
		fromServicesAPI: body.Diagnostics != "",
	}
}

// asNotFound turns the NotFoundException that names id into app.ErrNotFound. A gateway's own 404 stays an error.
func asNotFound(err error, id string) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.exception == "NotFoundException" && strings.Contains(refusal.Message, id) {
		return fmt.Errorf("%s %w", id, app.ErrNotFound)
	}
	return err
}

// isBare404 recognizes a 404 from a host that does not serve the path at all.
func isBare404(err error) bool {
	if unreachable, ok := errors.AsType[*httpapi.UnreachableError](err); ok {
		return slices.ContainsFunc(unreachable.Failures, func(failure httpapi.Failure) bool {
			return failure.Response != nil && failure.Response.Status == http.StatusNotFound
		})
	}
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Status == http.StatusNotFound && !refusal.fromServicesAPI
}

// IsServerError reports whether err is a Refusal with a status of 500 or more.
func IsServerError(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Status >= http.StatusInternalServerError
}
