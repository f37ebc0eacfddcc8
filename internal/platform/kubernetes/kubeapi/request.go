package kubeapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"terraform-provider-appdeploy/internal/app"
)

const (
	maxAnswerBytes = 64 << 20
	maxAttempts    = 4
	// A server that sheds load is working as designed, so it gets more patience.
	maxThrottledAttempts = 10
	maxRetryAfter        = 30 * time.Second
)

type request struct {
	method      string
	path        string
	query       url.Values
	contentType string
	accept      string
	body        []byte
	// once marks a request that must not be repeated if the server may have acted on it.
	once bool
	// decode reads a successful answer. Its failure is retried like a cut connection.
	decode func(body []byte) error
}

type answer struct {
	code   int
	header http.Header
	body   []byte
}

// do sends a request until it succeeds or fails for good, and returns the server's warnings.
func (c *Client) do(ctx context.Context, req request) ([]string, error) {
	renewed, timedOut := false, false
	for attempt := 1; ; attempt++ {
		got, err := c.attempt(ctx, req)
		if err == nil {
			return warningsOf(got.header), nil
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("asking the Kubernetes API at %s: %w", c.Host(), ctx.Err())
		}
		delay := max(c.firstBackoff<<min(attempt-1, 4), retryAfter(got.header))
		var again bool
		switch {
		case got.code == http.StatusUnauthorized:
			again, renewed, delay = !renewed, true, 0
			if again {
				c.renewCredentials()
			}
		case got.code == http.StatusTooManyRequests:
			again = attempt < maxThrottledAttempts
		case errors.Is(err, errNoAnswer):
			again, timedOut = !timedOut && !req.once, true
		default:
			again = attempt < maxAttempts && IsTransient(err) && (!req.once || neverSent(err))
		}
		if !again {
			return nil, err
		}
		if err := app.Pause(ctx, delay); err != nil {
			return nil, err
		}
	}
}

var errNoAnswer = errors.New("no answer in time")

// linkError is a request that got no usable answer.
type linkError struct {
	host string
	err  error
}

func (e *linkError) Error() string {
	return fmt.Sprintf("asking the Kubernetes API at %s: %v", e.host, e.err)
}
func (e *linkError) Unwrap() error { return e.err }

func (c *Client) attempt(ctx context.Context, req request) (answer, error) {
	if err := c.limiter.Wait(ctx); err != nil {
		return answer{}, &linkError{c.Host(), err}
	}
	ctx, cancel := context.WithTimeout(ctx, c.attemptTimeout)
	defer cancel()

	type outcome struct {
		answer
		err error
	}
	// An exec plugin runs inside the round trip and heeds no context, so wait for it from outside.
	done := make(chan outcome, 1)
	go func() {
		got, err := c.roundTrip(ctx, req)
		done <- outcome{got, err}
	}()
	var got outcome
	select {
	case got = <-done:
	case <-ctx.Done():
		got.err = ctx.Err()
	}

	switch {
	case got.err != nil && ctx.Err() != nil:
		return answer{}, &linkError{c.Host(), fmt.Errorf("%w (%s)", errNoAnswer, c.attemptTimeout)}
	case got.err != nil:
		return answer{}, &linkError{c.Host(), got.err}
	case got.code >= http.StatusMultipleChoices:
		return got.answer, c.newError(got.code, got.body)
	case req.decode(got.body) != nil:
		return answer{}, &linkError{c.Host(), errGarbled}
	}
	return got.answer, nil
}

// roundTrip uses the transport without an http.Client, so no redirect is ever followed: client-go
// would add the credentials to it, whatever its host.
func (c *Client) roundTrip(ctx context.Context, req request) (answer, error) {
	target := *c.base
	target.Path += req.path
	target.RawQuery = req.query.Encode()
	out, err := http.NewRequestWithContext(ctx, req.method, target.String(), bytes.NewReader(req.body))
	if err != nil {
		return answer{}, err
	}
	out.Header.Set("Accept", cmp.Or(req.accept, "application/json"))
	if req.contentType != "" {
		out.Header.Set("Content-Type", req.contentType)
	}
	resp, err := (*c.transport.Load()).RoundTrip(out)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes+1))
	if err != nil {
		return answer{}, err
	}
	if len(body) > maxAnswerBytes {
		return answer{}, fmt.Errorf("%w (over %d MiB)", errTooLarge, maxAnswerBytes>>20)
	}
	return answer{resp.StatusCode, resp.Header, body}, nil
}

// IsTransient reports whether the same request may well succeed later.
func IsTransient(err error) bool {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code == http.StatusTooManyRequests || e.Code == http.StatusRequestTimeout ||
			(e.Code >= http.StatusInternalServerError && e.Code != http.StatusNotImplemented && !e.BadInput())
	}
	link, ok := errors.AsType[*linkError](err)
	if !ok || errors.Is(err, errTooLarge) {
		return false
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return false
	}
	// client-go flattens the failure of an exec plugin to text.
	return !strings.HasPrefix(link.err.Error(), "getting credentials:")
}

func neverSent(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

func retryAfter(header http.Header) time.Duration {
	seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 16)
	if err != nil {
		return 0
	}
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}

func warningsOf(header http.Header) []string {
	parsed, _ := utilnet.ParseWarningHeaders(header.Values("Warning")) // A malformed warning is not worth an error.
	var warnings []string
	for _, warning := range parsed {
		warnings = append(warnings, warning.Text)
	}
	return warnings
}
