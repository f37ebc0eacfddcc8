package kubeapi

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"terraform-provider-appdeploy/internal/app"
)

const (
	maxAnswerBytes = 64 << 20
	maxAttempts    = 4
	// A server that sheds load with 429 answers is working as designed, so it gets more attempts.
	maxThrottledAttempts = 10
)

// transport wraps client-go's transport with what rest lacks: it bounds the size of an answer,
// stops waiting for an exec plugin, and returns every status from 300 up as an *Error. So no
// redirect is followed, to which client-go would add the credentials whatever its host.
type transport struct{ client *Client }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	var response *http.Response
	// An exec plugin runs inside the round trip and ignores the context.
	done := make(chan error, 1)
	go func(request *http.Request) {
		var err error
		response, err = (*t.client.signedIn.Load()).RoundTrip(request) //nolint:bodyclose // rest closes it, or else the end of the context does
		done <- err
	}(request.Clone(ctx))
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, err
		}
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	return nil, t.client.newError(response, body)
}

// request starts a request for an object, or for its collection if the name is empty. rest
// refuses a name or a namespace that would change the path.
func (c *Client) request(verb string, ref Ref) *rest.Request {
	request := c.rest.Verb(verb).AbsPath(ref.versionPath()).NamespaceIfScoped(ref.Namespace, ref.Namespaced && ref.Namespace != "").Resource(ref.Plural)
	if ref.Name != "" {
		request.Name(ref.Name)
	}
	return request
}

// withOptions adds options, such as metav1.ListOptions, to a request's query.
func withOptions(request *rest.Request, options runtime.Object) *rest.Request {
	return request.SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// do sends a request until it succeeds or fails for good, and returns the server's warnings. A
// request that is not idempotent is repeated only if the server cannot have acted on it. An
// answer that decode refuses counts as a cut connection.
func (c *Client) do(ctx context.Context, request *rest.Request, idempotent bool, decode func(body []byte) error) ([]string, error) {
	signedInAgain, timedOut := false, false
	for attempt := 1; ; attempt++ {
		body, warnings, err := c.attempt(ctx, request)
		if err == nil {
			if decode(body) == nil {
				return warnings, nil
			}
			err = &connectionError{c.Host(), errNotJSON}
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("asking the Kubernetes API at %s: %w", c.Host(), ctx.Err())
		}
		delay := max(c.firstBackoff<<min(attempt-1, 4), asError(err).retryAfter)
		var again bool
		switch {
		case hasCode(err, http.StatusUnauthorized):
			if again, signedInAgain, delay = !signedInAgain, true, 0; again {
				_ = c.signIn() // On failure the old credentials stay, and the second 401 is reported.
			}
		case hasCode(err, http.StatusTooManyRequests):
			again = attempt < maxThrottledAttempts
		case errors.Is(err, errNoAnswer):
			again, timedOut = !timedOut && idempotent, true
		default:
			op, isNetwork := errors.AsType[*net.OpError](err)
			neverSent := isNetwork && op.Op == "dial"
			again = attempt < maxAttempts && IsTransient(err) && (idempotent || neverSent)
		}
		if !again {
			return nil, err
		}
		if err := app.Pause(ctx, delay); err != nil {
			return nil, err
		}
	}
}

// attempt sends a request once. rest's own retries are off, since they would repeat a write after
// a 5xx answer with Retry-After.
func (c *Client) attempt(ctx context.Context, request *rest.Request) (body []byte, warnings []string, err error) {
	if err := request.Error(); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.attemptTimeout)
	defer cancel()
	result := request.MaxRetries(0).Do(ctx)
	if body, err = result.Raw(); err == nil {
		for _, warning := range result.Warnings() {
			warnings = append(warnings, warning.Text)
		}
		return body, warnings, nil
	}
	if answered, ok := errors.AsType[*Error](err); ok {
		return nil, nil, answered
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = fmt.Errorf("%w (over %d MiB)", errTooLarge, maxAnswerBytes>>20)
	} else if ctx.Err() != nil {
		err = fmt.Errorf("%w (%s)", errNoAnswer, c.attemptTimeout)
	} else if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return nil, nil, &connectionError{c.Host(), err}
}

func (c *Client) doObject(ctx context.Context, resource Resource, request *rest.Request, idempotent bool) (object *Object, err error) {
	warnings, err := c.do(ctx, request, idempotent, func(body []byte) (err error) {
		object, err = NewObject(resource, body)
		return err
	})
	if err != nil {
		return nil, err
	}
	object.Warnings = warnings
	return object, nil
}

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
		phrases := []string{"failed to create typed", "failed to convert", "unrecognized type", "cannot unmarshal"}
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(e.Status.Message, phrase) })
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
