package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"terraform-provider-appdeploy/internal/app"
)

// Response is a complete answer.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	// Endpoint is the base URL that answered.
	Endpoint string
}

func (r *Response) OK() bool { return r.Status/100 == 2 }

// isJSON reports whether the body is one whole JSON object or array.
func (r *Response) isJSON() bool {
	body := bytes.TrimSpace(r.Body)
	return len(body) > 0 && (body[0] == '{' || body[0] == '[') && json.Valid(body)
}

func (r *Response) Decode(into any) error {
	if err := json.Unmarshal(r.Body, into); err != nil {
		return fmt.Errorf("%s answered HTTP %d in an unexpected shape: %w", r.Endpoint, r.Status, err)
	}
	return nil
}

func (r *Response) isHTML() bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "text/html")
}

var htmlTitle = regexp.MustCompile(`(?is)<title>(.*?)</title>`)

// Summary gives the status and the answer's message, on one line. Longer text is left out rather than cut,
// since half an echoed secret could no longer be recognised and masked.
func (r *Response) Summary() string {
	const maxLength = 400
	message := string(r.Body)
	var fields struct {
		Message, Diagnostics, Description string
		RemoteException                   struct{ Message string }
	}
	if json.Unmarshal(r.Body, &fields) == nil {
		message = cmp.Or(fields.Message, fields.Diagnostics, fields.RemoteException.Message, fields.Description)
	} else if title := htmlTitle.FindStringSubmatch(message); title != nil {
		message = "a web page titled " + title[1]
	} else if r.isHTML() {
		message = "a web page"
	} else if strings.HasPrefix(message, "{") || strings.HasPrefix(message, "[") {
		message = "broken JSON"
	}
	message = strings.TrimSpace(message)
	if message == "" || len(message) > maxLength || strings.ContainsFunc(message, unicode.IsControl) {
		message = http.StatusText(r.Status)
	}
	return fmt.Sprintf("HTTP %d (%s)", r.Status, strings.ToValidUTF8(message, "?"))
}

// Verdict says what an answer means for its request.
type Verdict int

const (
	// Unclassified applies the usual rules: 401 and 403 are a denial, 429 is sent again after a pause, and a redirect is
	// followed among the endpoints. After a 5xx, or a body that is not what was asked for, only a repeatable request
	// is sent again. Anything else is the Answer.
	Unclassified Verdict = iota
	// Answer is final, such as a 500 for bad input. The caller gets it.
	Answer
	// Standby comes from a host that did nothing. Any request goes on to the next endpoint.
	Standby

	uncertain // the host may have acted
	throttled
	denied
	redirected
)

func (c *call) verdict(response *Response) Verdict {
	if judge := c.client.config.Classify; judge != nil {
		if verdict := judge(response); verdict != Unclassified {
			return verdict
		}
	}
	switch status := response.Status; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return denied
	case status == http.StatusTooManyRequests:
		return throttled
	case status == http.StatusSeeOther, status >= http.StatusInternalServerError:
		return uncertain
	case status/100 == 3:
		return redirected
	case c.request.Text && !response.isHTML(), response.isJSON():
		return Answer
	case len(response.Body) == 0 && response.OK() && c.request.Method != http.MethodGet:
		return Answer
	}
	return uncertain
}

// DeniedError is a 401 or 403. It wraps app.ErrDenied.
type DeniedError struct {
	Platform string
	Response *Response
}

func (e *DeniedError) Error() string {
	advice := "check the rights of the account in the provider's settings"
	if e.Response.Status == http.StatusUnauthorized {
		advice = "check the credentials in the provider's settings"
	}
	return fmt.Sprintf("%s at %s denied access with %s: %s", e.Platform, e.Response.Endpoint, e.Response.Summary(), advice)
}

func (e *DeniedError) Unwrap() error { return app.ErrDenied }

// Failure is why one endpoint gave no usable answer.
type Failure struct {
	Endpoint string
	// Response is what came instead, or nil when Err says why nothing did.
	Response *Response
	Err      error
}

func (f Failure) String() string {
	if f.Err != nil {
		return fmt.Sprintf("%s: %v", f.Endpoint, f.Err)
	}
	return f.Endpoint + " answered " + f.Response.Summary()
}

// LostAnswerError is a write that may or may not have landed. Read before writing again.
type LostAnswerError struct {
	Platform string
	Failure
}

func (e *LostAnswerError) Error() string {
	return fmt.Sprintf("%s did not confirm a write (%s)", e.Platform, e.Failure)
}

// UnreachableError says that no endpoint gave the platform's own answer.
type UnreachableError struct {
	Platform string
	// Failures holds the latest of each endpoint.
	Failures []Failure
}

func (e *UnreachableError) Error() string {
	reasons := make([]string, len(e.Failures))
	for i, failure := range e.Failures {
		reasons[i] = failure.String()
	}
	return fmt.Sprintf("%s is out of reach: %s", e.Platform, strings.Join(reasons, "; "))
}
