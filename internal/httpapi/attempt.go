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
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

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

func (c *call) receive(request *http.Request, onProgress func()) (*Response, error) {
	answer, err := c.client.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(io.LimitReader(progressReader{answer.Body, onProgress}, c.request.MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("the answer was cut short: %w", err)
	}
	if int64(len(body)) > c.request.MaxBytes {
		return nil, fmt.Errorf("%w: over %d bytes", errTooLarge, c.request.MaxBytes)
	}
	return &Response{Status: answer.StatusCode, Header: answer.Header, Body: body, Endpoint: c.endpoints[c.current].String()}, nil
}

type progressReader struct {
	reader     io.Reader
	onProgress func()
}

func (r progressReader) Read(into []byte) (int, error) {
	r.onProgress()
	return r.reader.Read(into)
}
