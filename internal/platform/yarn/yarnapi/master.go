package yarnapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
)

// ErrNoRoute marks a master that asking again will not reach: it serves no such page, a gateway has no route to it,
// or the user may not view it.
var ErrNoRoute = errors.New("no route to the master's API")

// masterAnswerBytes bounds an answer, which an app's own code could make any size.
const masterAnswerBytes = 32 << 20

func newProxyClient(config Config, signer httpapi.Signer) (*httpapi.Client, error) {
	// A master that is down is a result, so a request is not repeated for long.
	settings := httpapi.Config{Platform: "YARN's web proxy", TLS: config.TLS, Signer: signer, Classify: classifyProxied, RetryFor: time.Nanosecond}
	for _, endpoint := range config.Endpoints {
		settings.Endpoints = append(settings.Endpoints, root(endpoint))
	}
	return httpapi.New(settings)
}

// classifyProxied takes everything for the master's answer, except what a standby or an expired ticket causes.
func classifyProxied(response *httpapi.Response) httpapi.Verdict {
	switch {
	case standbyNotice().Match(response.Body):
		return httpapi.Standby
	case response.Status == http.StatusUnauthorized, response.Status == http.StatusTemporaryRedirect, response.Status == http.StatusTooManyRequests:
		return httpapi.Unclassified
	}
	return httpapi.Answer
}

// AskMaster decodes what an application's master serves at a path, through YARN's web proxy, and returns the time
// of the answer by the cluster's clock. Its error never quotes the master, whose words may hold a secret.
func (c *Client) AskMaster(ctx context.Context, application Application, path []string, query url.Values, answer any) (time.Time, error) {
	request := httpapi.Request{
		Path: append([]string{"proxy", application.ID}, path...), Query: query, MaxBytes: masterAnswerBytes,
		// With Kerberos, the proxy shows a browser a notice before another user's pages. This cookie is the reply to it.
		Header: http.Header{"Cookie": {"checked_" + application.ID + "=true"}},
	}
	response, err := c.proxy.Do(ctx, request)
	// With yarn.web-proxy.address the ResourceManagers serve no /proxy, and the tracking URL names the host that does.
	base, _, proxied := strings.Cut(application.TrackingURL, "/proxy/"+application.ID)
	if err == nil && response.Status == http.StatusNotFound && !json.Valid(response.Body) && proxied && !slices.Contains(c.Endpoints(), base) {
		if direct, err := c.ownProxy.DoAt(ctx, base, httpapi.Request{
			Path: request.Path, Query: query, Header: request.Header, MaxBytes: masterAnswerBytes, Timeout: nodeTimeout,
		}); err == nil {
			response = direct
		}
	}
	if errors.Is(err, app.ErrDenied) {
		return time.Time{}, fmt.Errorf("%w: the web proxy refuses the credentials", ErrNoRoute)
	} else if err != nil {
		return time.Time{}, err
	}
	date, _ := http.ParseTime(response.Header.Get("Date"))
	return cmp.Or(date, time.Now()), decodeProxied(response, "/"+strings.Join(path, "/"), answer)
}

// sparkStarting are the answers of a driver whose UI listens before its API is there (SparkUI and ApiRootResource).
var sparkStarting = []string{"Spark is starting up", "no such app", "unknown app"}

func decodeProxied(response *httpapi.Response, path string, answer any) error {
	switch {
	case response.OK() && json.Unmarshal(response.Body, answer) == nil:
		return nil
	case !json.Valid(response.Body) && slices.ContainsFunc(sparkStarting, func(words string) bool { return bytes.Contains(response.Body, []byte(words)) }):
		return errors.New("it is still starting")
	case response.Status >= http.StatusInternalServerError:
		return fmt.Errorf("%s gives HTTP %d", path, response.Status)
	case response.OK():
		return fmt.Errorf("%w: %s gives a page of another kind", ErrNoRoute, path)
	}
	// The proxy redirects to the ResourceManager's own page if the master has registered no address.
	return fmt.Errorf("%w: %s gives HTTP %d", ErrNoRoute, path, response.Status)
}

// LocateMaster fills in the master's container and node from the application's attempts. Knox blanks amContainerLogs,
// which is the only place where the application's own record has them.
func (c *Client) LocateMaster(ctx context.Context, application Application) Application {
	if container, node := application.Master(); container != "" && node != "" {
		return application
	}
	if attempts, _ := c.Attempts(ctx, application.ID); len(attempts) > 0 && attempts[len(attempts)-1].ContainerID != "" {
		application.AMContainerLogs = attempts[len(attempts)-1].logs()
	}
	return application
}

// Attempt is one run of an application's master. Times are in milliseconds since 1970.
type Attempt struct {
	ID                      int
	ContainerID             ContainerID
	NodeHTTPAddress         string
	StartTime, FinishedTime int64
}

// logs is the link that an application's record has for its master.
func (a Attempt) logs() string {
	node := a.NodeHTTPAddress
	if node != "" && !strings.Contains(node, "://") {
		node = "http://" + node
	}
	return node + "/node/containerlogs/" + string(a.ContainerID)
}

// Attempts lists those that the ResourceManager remembers, oldest first.
func (c *Client) Attempts(ctx context.Context, id string) ([]Attempt, error) {
	var answer struct {
		AppAttempts struct{ AppAttempt oneOrMany[Attempt] }
	}
	_, err := call(ctx, c.cluster, httpapi.Request{Path: []string{"apps", id, "appattempts"}}, nil, &answer)
	return slices.SortedFunc(slices.Values(answer.AppAttempts.AppAttempt), func(a, b Attempt) int { return a.ID - b.ID }), err
}

// FailedAttempt returns the record that an application would have if an ended attempt had been its last.
func (c *Client) FailedAttempt(ctx context.Context, application Application, attempt Attempt) (Application, error) {
	var answer struct{ DiagnosticsInfo string }
	_, err := call(ctx, c.cluster, httpapi.Request{Path: []string{"apps", application.ID, "appattempts", attempt.ContainerID.AttemptID()}}, nil, &answer)
	application.State, application.FinalStatus, application.Diagnostics = StateFailed, StateFailed, answer.DiagnosticsInfo
	application.AMContainerLogs, application.AMHostHTTPAddress, application.FinishedTime = attempt.logs(), attempt.NodeHTTPAddress, attempt.FinishedTime
	return application, err
}

// LostInRestart reports whether the ResourceManager has started anew since an application was submitted, and has
// recovered nothing. An application that it does not know was then dropped, and did not age out of its history.
func (c *Client) LostInRestart(ctx context.Context, id string) (bool, error) {
	var info struct{ ClusterInfo Manager }
	if _, err := call(ctx, c.cluster, httpapi.Request{Path: []string{"info"}}, nil, &info); err != nil {
		return false, err
	}
	// The id of a cluster is its start time, and is part of each application's id.
	prefix := "application_" + strconv.FormatInt(info.ClusterInfo.ID, 10) + "_"
	if info.ClusterInfo.ID == 0 || strings.HasPrefix(id, prefix) {
		return false, nil
	}
	known, err := c.Applications(ctx, ApplicationFilter{})
	recovered := slices.ContainsFunc(known, func(a Application) bool { return !strings.HasPrefix(a.ID, prefix) })
	// Once its own first applications have aged out, recovered ones would have too. Not every id is submitted.
	whole := len(known) == 0 || slices.ContainsFunc(known, func(a Application) bool { return a.ID < prefix+"0010" && len(a.ID) == len(prefix)+4 })
	return err == nil && !recovered && whole, err
}
