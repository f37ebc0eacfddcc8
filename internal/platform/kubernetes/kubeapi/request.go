package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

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
			again = attempt < maxAttempts && IsTransient(err) && (idempotent || neverSent(err))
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

func neverSent(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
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
