package yarnapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/lazyregexp"
)

// The states of an application that matter here. Those before Accepted last for a moment.
const (
	StateAccepted = "ACCEPTED"
	StateRunning  = "RUNNING"
	StateFinished = "FINISHED"
	StateFailed   = "FAILED"
	StateKilled   = "KILLED"
)

var (
	applicationID = lazyregexp.New(`^application_\d+_\d+$`)
	// masterLogs is where the ResourceManager links to: the NodeManager's page of the master's container.
	masterLogs = lazyregexp.New(`^(https?://[^/]+)/node/containerlogs/(container_[^/]+)`)
)

// Application is the ResourceManager's record of an application. Times are in milliseconds since 1970.
type Application struct {
	ID, Name, User, Queue           string
	State, FinalStatus, Diagnostics string
	ApplicationType                 string
	// ApplicationTags is a comma-separated list.
	ApplicationTags           string
	TrackingURL               string
	AMContainerLogs           string
	AMHostHTTPAddress         string
	StartedTime, FinishedTime int64
	// RunningContainers includes the master's. It is -1 after the end, and 0 without the right to view.
	RunningContainers int
	ResourceRequests  []struct{ NumContainers int }
	ResourceInfo      struct {
		ResourceUsagesByPartition []struct{ Pending struct{ Memory int64 } }
	}
	Timeouts struct {
		Timeout []struct{ Type, ExpiryTime string }
	}
}

func (a Application) Ended() bool {
	return a.State == StateFinished || a.State == StateFailed || a.State == StateKilled
}

// IsService reports whether the Services API launched the application.
func (a Application) IsService() bool { return a.ApplicationType == "yarn-service" }

func (a Application) Tags() []string {
	return strings.FieldsFunc(a.ApplicationTags, func(r rune) bool { return r == ',' })
}

// HasPendingContainers reports whether the application has asked for containers that it has not been given.
func (a Application) HasPendingContainers() bool {
	for _, usage := range a.ResourceInfo.ResourceUsagesByPartition {
		if usage.Pending.Memory > 0 {
			return true
		}
	}
	return slices.ContainsFunc(a.ResourceRequests, func(request struct{ NumContainers int }) bool { return request.NumContainers > 0 })
}

// Master returns the latest master's container and the base URL of its NodeManager. Both are empty before it has one.
func (a Application) Master() (container ContainerID, node string) {
	if match := masterLogs().FindStringSubmatch(a.AMContainerLogs); match != nil {
		return ContainerID(match[2]), match[1]
	}
	// A gateway rewrites the link to one of its own.
	return ContainerID(containerID().FindString(a.AMContainerLogs)), ""
}

// ApplicationFilter selects applications. Empty fields select all.
type ApplicationFilter struct {
	User, Queue, Name, Tag string
	OnlyLive               bool
}

// CheckApplicationID refuses a text that is no application's id.
func CheckApplicationID(id string) error {
	if !applicationID().MatchString(id) {
		return fmt.Errorf("%q is not an application id, such as application_1700000000000_0001", id)
	}
	return nil
}

// Application returns an error that wraps app.ErrNotFound once the ResourceManager has forgotten the application.
func (c *Client) Application(ctx context.Context, id string) (Application, error) {
	if err := CheckApplicationID(id); err != nil {
		return Application{}, err
	}
	var answer struct{ App Application }
	response, err := call(ctx, c.cluster, httpapi.Request{Path: []string{"apps", id}}, nil, &answer)
	if response != nil && response.Status == http.StatusNoContent {
		// The Router of a federation passes on null, which Jersey sends as 204, where no cluster knows the id.
		return Application{}, fmt.Errorf("%s %w", id, app.ErrNotFound)
	}
	if err == nil && answer.App.State == "" {
		err = errors.New("YARN's answer describes no application")
	}
	return answer.App, asNotFound(err, id)
}

// Applications lists applications, in no fixed order.
func (c *Client) Applications(ctx context.Context, filter ApplicationFilter) ([]Application, error) {
	query := url.Values{}
	for name, value := range map[string]string{"user": filter.User, "queue": filter.Queue, "name": filter.Name, "applicationTags": filter.Tag} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if filter.OnlyLive {
		query.Set("states", "NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING")
	}
	var answer struct {
		Apps struct{ App []Application }
	}
	if _, err := call(ctx, c.cluster, httpapi.Request{Path: []string{"apps"}, Query: query}, nil, &answer); err != nil {
		return nil, err
	}
	// Older servers have no filter by name.
	return slices.DeleteFunc(answer.Apps.App, func(a Application) bool { return filter.Name != "" && a.Name != filter.Name }), nil
}

// Placement is where the ResourceManager has put a live container.
type Placement struct {
	ContainerID ContainerID
	// NodeHTTPAddress is the NodeManager's base URL.
	NodeHTTPAddress string
	NodeID          string
	// ElapsedTime is the milliseconds since the container was allocated, launched or not.
	ElapsedTime json.Number
}

// Placements lists the live containers of an application's latest attempt, the master's included.
func (c *Client) Placements(ctx context.Context, application Application) ([]Placement, error) {
	master, _ := application.Master()
	if master == "" {
		return nil, errors.New("the ResourceManager does not name its master's container")
	}
	var answer struct{ Container oneOrMany[Placement] }
	path := []string{"apps", application.ID, "appattempts", master.AttemptID(), "containers"}
	_, err := call(ctx, c.cluster, httpapi.Request{Path: path}, nil, &answer)
	return answer.Container, err
}

// NewApplicationID asks for the id that a submission needs.
func (c *Client) NewApplicationID(ctx context.Context) (string, error) {
	var answer struct {
		ID string `json:"application-id"`
	}
	request := httpapi.Request{Method: http.MethodPost, Path: []string{"apps", "new-application"}, Repeatable: true}
	_, err := call(ctx, c.cluster, request, nil, &answer)
	if err == nil && !applicationID().MatchString(answer.ID) {
		err = errors.New("YARN's answer holds no application id")
	}
	return answer.ID, err
}

// Submit submits an application. It may be sent twice: the ResourceManager ignores an id that it already has.
func (c *Client) Submit(ctx context.Context, submission json.RawMessage) error {
	_, err := call(ctx, c.cluster, httpapi.Request{Method: http.MethodPost, Path: []string{"apps"}, Repeatable: true}, submission, nil)
	return err
}

// Kill begins to kill an application, with a message that the ResourceManager keeps in its diagnostics.
func (c *Client) Kill(ctx context.Context, id, message string) error {
	body := map[string]string{"state": StateKilled}
	if message != "" {
		body["diagnostics"] = message
	}
	_, err := call(ctx, c.cluster, httpapi.Request{Method: http.MethodPut, Path: []string{"apps", id, "state"}, Repeatable: true}, body, nil)
	return asNotFound(err, id)
}

// oneOrMany reads a list that some of YARN's JSON writers give as a bare object when it has one item.
type oneOrMany[T any] []T

func (l *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '{' {
		*l = make([]T, 1)
		return json.Unmarshal(data, &(*l)[0])
	}
	return json.Unmarshal(data, (*[]T)(l))
}
