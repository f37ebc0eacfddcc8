package marathon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/lazyregexp"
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
	// forPods is true in the client that Pods returns. sibling is the other of the two.
	forPods  bool
	sibling  *Client
	podCache podCache

	info  app.Snapshot[serverInfo]
	list  app.Snapshot[listing]
	queue app.Snapshot[map[string]*health.QueueEntry]
	// stopping serves the deletes that wait for their deployments. Each asks for an answer newer than its own write.
	stopping app.Snapshot[[]deployment]
	// leader is the one that the latest answer named.
	leader atomic.Value
	demand demand
}

var (
	_ app.Recoverer = (*Client)(nil)
	_ app.Validator = (*Client)(nil)
	_ app.Matcher   = (*Client)(nil)
	_ app.Finder    = (*Client)(nil)
)

// New checks the settings, and contacts nobody.
func New(config Config) (*Client, error) {
	signer, err := newSigner(config)
	if err != nil {
		return nil, err
	}
	api, err := httpapi.New(httpapi.Config{Platform: "Marathon", Endpoints: config.Endpoints, TLS: config.TLS, Signer: signer, Classify: classifyResponse})
	if err != nil {
		return nil, err
	}
	apps := &Client{api: api}
	apps.sibling = &Client{api: api, forPods: true, sibling: apps}
	return apps, nil
}

func (c *Client) Address() string {
	return strings.Join(slices.Sorted(slices.Values(c.api.Endpoints())), ", ")
}

// finalServerErrors start the messages of 500s that would come again.
var finalServerErrors = []string{"All ports in the range", "URI not found", "illegal ", "cannot specify both", "unsupported docker network"}

func classifyResponse(response *httpapi.Response) httpapi.Verdict {
	if response.Status < http.StatusForbidden {
		return httpapi.Unclassified
	}
	refused := readRefusal(response)
	switch {
	case refused.tooManyDeployments(), slices.ContainsFunc(finalServerErrors, func(start string) bool { return strings.HasPrefix(refused.Message, start) }):
		return httpapi.Answer
	case response.Status >= http.StatusBadGateway && strings.Contains(string(response.Body), "determine the current leader"):
		return httpapi.Standby
	}
	return httpapi.Unclassified
}

// send returns a *refusal for an answer that is no success.
func (c *Client) send(ctx context.Context, request httpapi.Request) (*httpapi.Response, error) {
	response, err := c.api.Do(ctx, request)
	if cmp.Or(request.Method, http.MethodGet) != http.MethodGet {
		c.list.Invalidate()
		c.queue.Invalidate()
		c.sibling.queue.Invalidate()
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

// path returns that of an app or a pod, or of them all for an empty id.
func (c *Client) path(id string) []string {
	if c.forPods {
		return podPath(id)
	}
	return appPath(id)
}

func (c *Client) noun() string {
	if c.forPods {
		return "pod"
	}
	return "app"
}

// rereadAfter is the time between two looks at something that is under way.
const rereadAfter = 400 * time.Millisecond

// isForbidden reports a call that the server, or a gateway before it, will never answer for this account.
func isForbidden(err error) bool {
	if unreachable, ok := errors.AsType[*httpapi.UnreachableError](err); ok {
		return !slices.ContainsFunc(unreachable.Failures, func(failure httpapi.Failure) bool {
			return failure.Response == nil || failure.Response.Status != http.StatusNotFound
		})
	}
	_, refused := errors.AsType[*refusal](err)
	return refused || errors.Is(err, app.ErrDenied)
}

// refusal is an error answer from Marathon itself.
type refusal struct {
	status  int
	Message string
	// Details is a list of violations, or a string after a syntax error.
	Details     json.RawMessage
	Deployments []health.DeploymentRef
}

func readRefusal(response *httpapi.Response) *refusal {
	var refused refusal
	if json.Unmarshal(response.Body, &refused) != nil {
		refused = refusal{}
	}
	refused.status = response.Status
	return &refused
}

var missingApp = lazyregexp.New(`^(App|Pod) '.*' does not exist`)

// missing tells Marathon's 404 from a gateway's.
func (r *refusal) missing() bool {
	return r.status == http.StatusNotFound && missingApp().MatchString(r.Message)
}

func (r *refusal) locked() bool {
	return r.status == http.StatusConflict && (len(r.Deployments) > 0 || strings.Contains(r.Message, "locked"))
}

func (r *refusal) exists() bool {
	return r.status == http.StatusConflict && !r.locked()
}

func (r *refusal) tooManyDeployments() bool {
	return r.status == http.StatusForbidden && strings.Contains(r.Message, "running deployments")
}

// echo matches the places where a message goes on to quote the whole definition, environment included.
var echo = lazyregexp.New(`(?s)( on object: | in app \[|\b(App|Pod)(Definition)?\().*`)

// Error spells Marathon's "/container/volumes(0)/mode" as the provider's paths are spelled.
func (r *refusal) Error() string {
	text := fmt.Sprintf("Marathon answered HTTP %d: %s", r.status, echo().ReplaceAllString(r.Message, ""))
	var violations []struct {
		Path   string
		Errors []string
	}
	if json.Unmarshal(r.Details, &violations) != nil {
		return text
	}
	spelling := strings.NewReplacer("/", ".", "(", "[", ")", "]")
	for _, violation := range violations {
		place := spelling.Replace(strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(violation.Path, "/app(0)"), "/pod(0)"), "/"))
		if place != "" {
			place += ": "
		}
		for _, message := range violation.Errors {
			text += "\n- " + place + echo().ReplaceAllString(message, "")
		}
	}
	return text
}

// lockedError is a wait for someone else's deployment that ran out of time.
type lockedError struct {
	appID       string
	deployments []string
}

func (e *lockedError) Error() string {
	return fmt.Sprintf("%s is locked by deployment %s, which this resource did not start and so does not force. "+
		"Wait for it, or end it with DELETE /v2/deployments/%s?force=true, and apply again",
		e.appID, strings.Join(e.deployments, ", "), e.deployments[0])
}
