package httpapi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	// minBackoff is short because most faults are a single dropped connection.
	minBackoff = 100 * time.Millisecond
	// maxBackoff bounds how long a newly elected leader goes unnoticed.
	maxBackoff = 2 * time.Second
	// maxRetryAfter keeps a server's Retry-After from stalling Terraform for minutes.
	maxRetryAfter = 30 * time.Second
	// maxThrottled bounds a request to a server that keeps answering 429.
	maxThrottled = 8
	maxRedirects = 4
)

// call is one request on its way through the endpoints. retryablehttp sees it as a transport, and repeats its
// round trip with back-off. Each round trip gives every endpoint one turn.
type call struct {
	client    *Client
	request   Request
	endpoints []endpoint
	current   int
	// A call makes at least minRounds rounds, and more until deadline.
	minRounds int
	deadline  time.Time

	rounds, throttled int
	renewed           bool
	// response and err are the outcome of the latest round, and retry says whether another round may change it.
	response *Response
	err      error
	retry    bool
}

func (c *call) run(ctx context.Context) (*Response, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, c.request.Method, c.endpoints[c.current].String(), nil)
	if err != nil {
		return nil, fmt.Errorf("building a request to %s: %w", c.client.config.Platform, err)
	}
	retrier := &retryablehttp.Client{
		HTTPClient:   &http.Client{Transport: c},
		RetryWaitMin: minBackoff,
		RetryWaitMax: maxBackoff,
		RetryMax:     math.MaxInt, // the deadline ends the retries, not a count
		CheckRetry:   func(context.Context, *http.Response, error) (bool, error) { return c.retry, c.err },
		Backoff: func(least, most time.Duration, round int, answer *http.Response) time.Duration {
			return min(retryablehttp.DefaultBackoff(least, most, round, answer), maxRetryAfter)
		},
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	answer, err := retrier.Do(request)
	if err != nil {
		return nil, err
	}
	return c.response, answer.Body.Close()
}

// RoundTrip gives retryablehttp only what its back-off reads: a 429 and its Retry-After.
func (c *call) RoundTrip(request *http.Request) (*http.Response, error) {
	c.retry = false
	c.response, c.err = c.round(request.Context())
	if c.response != nil && c.response.Status == http.StatusTooManyRequests {
		return &http.Response{StatusCode: c.response.Status, Header: c.response.Header, Body: http.NoBody}, nil
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

// round asks the endpoints in turn, until one gives the platform's answer or may have acted on a write.
func (c *call) round(ctx context.Context) (*Response, error) {
	platform := c.client.config.Platform
	unreachable, transient := &UnreachableError{Platform: platform}, false
	for range c.endpoints {
		first := c.current
		result := c.ask(ctx)
		failure := Failure{Endpoint: c.endpoints[c.current].String(), Response: result.response, Err: result.err}
		switch result.verdict {
		case Answer:
			return result.response, result.err
		case denied:
			hideCredentials(result.response, result.signed)
			return nil, &DeniedError{Platform: platform, Response: result.response}
		case throttled:
			c.throttled++
			c.retry = c.throttled <= maxThrottled
			return result.response, &UnreachableError{Platform: platform, Failures: []Failure{failure}}
		}
		if result.verdict == uncertain && !c.request.Repeatable {
			c.current = (c.current + 1) % len(c.endpoints) // the read that verifies the write starts at another host
			return nil, &LostAnswerError{Platform: platform, Failure: failure}
		}
		c.current = (first + 1) % len(c.endpoints) // a redirect may have moved current
		if !slices.ContainsFunc(unreachable.Failures, func(f Failure) bool { return f.Endpoint == failure.Endpoint }) {
			unreachable.Failures = append(unreachable.Failures, failure)
		}
		transient = transient || !result.permanent
	}
	c.rounds++
	c.retry = transient && (c.rounds < c.minRounds || time.Until(c.deadline) > maxBackoff)
	return nil, unreachable
}

// ask sends the request to the current endpoint, and renews expired credentials once. It follows a redirect only to
// one of the endpoints: any other host would get the credentials and the definition.
func (c *call) ask(ctx context.Context) attempt {
	target := c.endpoints[c.current].locate(c.request)
	for redirects := 0; ; {
		result := c.send(ctx, target)
		renewer, canRenew := c.client.config.Signer.(Renewer)
		if canRenew && !c.renewed && result.verdict == denied && result.response.Status == http.StatusUnauthorized {
			c.renewed = true
			renewer.Expire(result.signed)
			continue
		}
		if result.verdict != redirected {
			return result
		}
		location := result.response.Header.Get("Location")
		next, err := result.signed.URL.Parse(location)
		if location == "" || err != nil {
			return result
		}
		index := slices.IndexFunc(c.endpoints, func(e endpoint) bool { return origin(e.URL) == origin(next) })
		if index < 0 {
			result.err = fmt.Errorf("it redirects to %s, which is not among the endpoints: add it if it belongs to the cluster", origin(next))
			return result
		}
		if redirects++; redirects > maxRedirects {
			result.err = errors.New("it redirects in a circle")
			return result
		}
		next.User = nil
		c.current, target = index, next
	}
}
