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
)

// Response is a complete answer.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	// Endpoint is the base URL that answered.
	Endpoint string
}

// OK reports a 2xx status.
func (r *Response) OK() bool { return r.Status/100 == 2 }

// isJSON reports whether the body is one whole JSON object or array.
func (r *Response) isJSON() bool {
	body := bytes.TrimSpace(r.Body)
	return len(body) > 0 && (body[0] == '{' || body[0] == '[') && json.Valid(body)
}

// Decode reads the body as JSON.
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
	// Unjudged applies the usual rules: 401 and 403 are a denial, 429 is sent again after a pause, and a redirect is
	// followed among the endpoints. After a 5xx, or a body that is not what was asked for, only a repeatable request
	// is sent again. Anything else is the Answer.
	Unjudged Verdict = iota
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
	if judge := c.client.config.Judge; judge != nil {
		if verdict := judge(response); verdict != Unjudged {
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
