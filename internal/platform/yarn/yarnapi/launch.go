package yarnapi

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"terraform-provider-appdeploy/internal/httpapi"
)

// Setting returns a property of the ResourceManager's configuration, or "" if it has none or a gateway does not pass the question on.
func (c *Client) Setting(ctx context.Context, name string) (string, error) {
	// Only the active ResourceManager answers the first request, and the second then goes to a host that is up.
	active, err := call(ctx, c.cluster, httpapi.Request{Path: []string{"metrics"}}, nil, nil)
	if err != nil {
		return "", err
	}
	var answer struct{ Property struct{ Value string } }
	response, err := c.cluster.DoAt(ctx, root(active.Endpoint), httpapi.Request{Path: []string{"conf"}, Query: url.Values{"name": {name}}})
	if err == nil {
		err = decode(response, &answer)
	}
	if _, denied := errors.AsType[*httpapi.DeniedError](err); denied || isBare404(err) {
		return "", nil
	}
	return answer.Property.Value, err
}

// MasterURL returns the base URL at which a running application's master serves HTTP, or "" if it has none.
func (c *Client) MasterURL(ctx context.Context, application Application) (string, error) {
	var attempts struct {
		AppAttempts struct {
			AppAttempt oneOrMany[struct {
				ID           int
				AppAttemptID string
			}]
		}
	}
	path := []string{"apps", application.ID, "appattempts"}
	if _, err := call(ctx, c.cluster, httpapi.Request{Path: path}, nil, &attempts); err != nil {
		return "", err
	}
	latest, number := "", 0
	for _, attempt := range attempts.AppAttempts.AppAttempt {
		if attempt.ID > number {
			latest, number = attempt.AppAttemptID, attempt.ID
		}
	}
	var attempt struct{ OriginalTrackingURL string }
	_, err := call(ctx, c.cluster, httpapi.Request{Path: append(path, latest)}, nil, &attempt)
	if !strings.HasPrefix(attempt.OriginalTrackingURL, "http") {
		return "", err
	}
	return attempt.OriginalTrackingURL, err
}

// CallMaster sends a request straight to a master, since the ResourceManager's proxy passes no POST on. With a body
// it is a POST that may arrive twice.
func (c *Client) CallMaster(ctx context.Context, masterURL string, path []string, body []byte, answer any) error {
	request := httpapi.Request{Path: path}
	if body != nil {
		request.Method, request.Body, request.Repeatable = http.MethodPost, body, true
	}
	response, err := c.nodes.DoAt(ctx, masterURL, request)
	if err != nil {
		return err
	}
	return decode(response, answer)
}

// NewSigner signs requests to another of the cluster's web APIs as those to the ResourceManagers are signed.
func NewSigner(config Config) (httpapi.Signer, error) {
	signIn, err := newSignIn(config)
	return signIn.managers, err
}
