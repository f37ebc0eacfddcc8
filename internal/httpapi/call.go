package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"terraform-provider-appdeploy/internal/app"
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

// call is one request on its way through the endpoints. Each round gives every endpoint one turn.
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
	// retry says whether another round may end differently from the latest.
	retry bool
}

func (c *call) run(ctx context.Context) (*Response, error) {
	for round := 0; ; round++ {
		c.retry = false
		response, err := c.round(ctx)
		if !c.retry && err != nil {
			return nil, err
		} else if !c.retry {
			return response, nil
		}
		var limited *http.Response // The back-off reads the Retry-After of a 429.
		if response != nil {
			limited = &http.Response{StatusCode: response.Status, Header: response.Header}
		}
		if err := app.Pause(ctx, min(retryablehttp.DefaultBackoff(minBackoff, maxBackoff, round, limited), maxRetryAfter)); err != nil {
			return nil, err
		}
	}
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

// transferLimit ends an answer that keeps trickling in. It lets the largest one through at 1 MiB a second.
const transferLimit = 2 * time.Minute

var (
	errSilent   = errors.New("no answer")
	errTooLarge = errors.New("the answer is too large")
)

// attempt is the outcome of one exchange with one host.
type attempt struct {
	// signed is the request as it went out.
	signed   *http.Request
	response *Response
	err      error
	verdict  Verdict
	// permanent is true for a failure that would come again, such as an untrusted certificate.
	permanent bool
}

// send makes one attempt. The Signer's error and the context's are final, and so count as the Answer.
func (c *call) send(ctx context.Context, target *url.URL) attempt {
	signed, err := c.newRequest(ctx, target)
	if err != nil {
		return attempt{err: cmp.Or(ctx.Err(), err), verdict: Answer}
	}
	response, connected, err := c.exchange(signed)
	result := attempt{signed: signed, response: response, err: err, verdict: uncertain}
	switch {
	case err == nil:
		result.verdict = c.verdict(response)
		return result
	case ctx.Err() != nil:
		return attempt{err: ctx.Err(), verdict: Answer}
	case isTLSRefusal(err):
		result.err = fmt.Errorf("%w (check the endpoint's scheme and the provider's tls settings)", err)
		result.verdict = Standby
	case !connected:
		result.verdict = Standby
	case errors.Is(err, errSilent):
		c.request.Timeout *= 2
	}
	retryable, _ := retryablehttp.DefaultRetryPolicy(ctx, nil, &url.Error{Err: err}) // fails only with the context
	result.permanent = !retryable || isTLSRefusal(err) || errors.Is(err, errTooLarge)
	return result
}

func (c *call) newRequest(ctx context.Context, target *url.URL) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, c.request.Method, target.String(), bytes.NewReader(c.request.Body))
	if err != nil {
		return nil, fmt.Errorf("building a request to %s: %w", c.client.config.Platform, err)
	}
	maps.Copy(request.Header, c.client.config.Header)
	maps.Copy(request.Header, c.request.Header)
	request.Header.Set("Accept", "application/json")
	if c.request.Text {
		request.Header.Set("Accept", "text/plain")
	}
	if c.request.Method != http.MethodGet {
		request.Header.Set("Content-Type", "application/json")
	}
	if signer := c.client.config.Signer; signer != nil {
		err = signer.Sign(request)
	}
	return request, err
}

// exchange reads the whole answer, so that a cut one counts as a failure. connected is false when the request
// cannot have reached the host.
func (c *call) exchange(signed *http.Request) (response *Response, connected bool, err error) {
	timeout := c.request.Timeout
	ctx, release := context.WithTimeout(signed.Context(), timeout+transferLimit)
	defer release()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("%w for %s", errSilent, timeout)) })
	defer watchdog.Stop()
	var gotConn atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { gotConn.Store(true) }})

	response, err = c.receive(signed.WithContext(ctx), func() { watchdog.Reset(timeout) })
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return response, gotConn.Load(), err
}

func (c *call) receive(request *http.Request, onProgress progress) (*Response, error) {
	answer, err := c.client.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(io.LimitReader(io.TeeReader(answer.Body, onProgress), c.request.MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("the answer was cut short: %w", err)
	}
	if int64(len(body)) > c.request.MaxBytes {
		return nil, fmt.Errorf("%w: over %d bytes", errTooLarge, c.request.MaxBytes)
	}
	return &Response{Status: answer.StatusCode, Header: answer.Header, Body: body, Endpoint: c.endpoints[c.current].String()}, nil
}

// progress is a writer that only reports that bytes have arrived.
type progress func()

func (p progress) Write(data []byte) (int, error) {
	p()
	return len(data), nil
}
