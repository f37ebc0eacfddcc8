package marathon

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
)

// Config says where Marathon is and how to sign in. At most one way of signing in may be set.
type Config struct {
	Endpoints          []string
	Username, Password string
	// Token is a DC/OS authentication token.
	Token          string
	ServiceAccount *ServiceAccount
	TLS            httpapi.TLS
}

// SplitEndpoints reads a list of URLs with commas. As in other Marathon clients, "http://a:8080,b:8080" gives b the scheme of a.
func SplitEndpoints(list string) []string {
	var endpoints []string
	for part := range strings.SplitSeq(list, ",") {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		if len(endpoints) > 0 && !strings.Contains(part, "://") {
			scheme, _, _ := strings.Cut(endpoints[0], "://")
			part = scheme + "://" + part
		}
		endpoints = append(endpoints, part)
	}
	return endpoints
}

// Client talks to one Marathon, for one Terraform run.
type Client struct {
	api *httpapi.Client

	info  app.Snapshot[serverInfo]
	list  app.Snapshot[listing]
	queue app.Snapshot[map[string]*health.QueueEntry]
	// leader is the one that the latest answer named.
	leader atomic.Value
	demand demand
}

var (
	_ app.Client        = (*Client)(nil)
	_ app.Recoverer     = (*Client)(nil)
	_ app.Inspector     = (*Client)(nil)
	_ app.Lister        = (*Client)(nil)
	_ app.Finder        = (*Client)(nil)
	_ app.ClusterReader = (*Client)(nil)
)

// New checks the settings, and contacts nobody.
func New(config Config) (*Client, error) {
	signer, err := newSigner(config)
	if err != nil {
		return nil, err
	}
	api, err := httpapi.New(httpapi.Config{Platform: "Marathon", Endpoints: config.Endpoints, TLS: config.TLS, Signer: signer, Judge: judge})
	if err != nil {
		return nil, err
	}
	return &Client{api: api}, nil
}

// Address names the endpoints.
func (c *Client) Address() string {
	return strings.Join(slices.Sorted(slices.Values(c.api.Endpoints())), ", ")
}

// finalServerErrors start the messages of 500s that would come again.
var finalServerErrors = []string{"All ports in the range", "URI not found", "illegal ", "cannot specify both", "unsupported docker network"}

func judge(response *httpapi.Response) httpapi.Verdict {
	if response.Status < http.StatusForbidden {
		return httpapi.Unjudged
	}
	refused := readRefusal(response)
	switch {
	case refused.tooManyDeployments(), slices.ContainsFunc(finalServerErrors, func(start string) bool { return strings.HasPrefix(refused.Message, start) }):
		return httpapi.Answer
	case response.Status >= http.StatusBadGateway && strings.Contains(string(response.Body), "determine the current leader"):
		return httpapi.Standby
	}
	return httpapi.Unjudged
}

// send returns a *refusal for an answer that is no success.
func (c *Client) send(ctx context.Context, request httpapi.Request) (*httpapi.Response, error) {
	response, err := c.api.Do(ctx, request)
	if cmp.Or(request.Method, http.MethodGet) != http.MethodGet {
		c.list.Invalidate()
		c.queue.Invalidate()
	}
	if err != nil {
		return nil, err
	}
	if leader := response.Header.Get("X-Marathon-Leader"); leader != "" {
		if last := c.leader.Swap(leader); last != nil && last != leader {
			c.info.Invalidate()
		}
	}
	if !response.OK() {
		return nil, readRefusal(response)
	}
	return response, nil
}

func get[T any](ctx context.Context, c *Client, request httpapi.Request) (T, error) {
	var answer T
	response, err := c.send(ctx, request)
	if err == nil {
		err = response.Decode(&answer)
	}
	return answer, err
}

func appPath(id string, below ...string) []string {
	return slices.Concat([]string{"v2", "apps"}, appdef.Segments(id), below)
}

// lookAgainAfter is the time between two looks at something that is under way.
const lookAgainAfter = 400 * time.Millisecond

func isRefusal(err error, is func(*refusal) bool) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && is(refused)
}

// isWithheld reports a call that the server, or a gateway before it, will never answer for this account.
func isWithheld(err error) bool {
	if unreachable, ok := errors.AsType[*httpapi.UnreachableError](err); ok {
		return !slices.ContainsFunc(unreachable.Failures, func(failure httpapi.Failure) bool {
			return failure.Response == nil || failure.Response.Status != http.StatusNotFound
		})
	}
	_, refused := errors.AsType[*refusal](err)
	return refused || errors.Is(err, app.ErrDenied)
}
