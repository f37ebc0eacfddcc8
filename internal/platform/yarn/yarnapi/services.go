package yarnapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
)

const (
	// codeNoSuchService is what tells a missing service from the other things that the Services API answers 404 to.
	codeNoSuchService = 404004
	// slowWriteTimeout covers a create, which uploads the master's jars, and a destroy, which waits for the master to stop.
	slowWriteTimeout = time.Minute
	// firstPause doubles with each try. A rewrite of the stored Yarnfile is often over by then.
	firstPause = 100 * time.Millisecond
	// rewriteRetryFor covers a rewrite on a busy HDFS. A file that is unreadable for longer is corrupt.
	rewriteRetryFor = 3 * time.Second
	// masterMoveRetryFor is short, since a caller can ask the ResourceManager instead.
	masterMoveRetryFor = time.Second
)

// The states of a service that matter here.
const (
	ServiceStable           = "STABLE"
	ServiceExpressUpgrading = "EXPRESS_UPGRADING"
	ServiceCancelling       = "CANCEL_UPGRADING"
)

// Service is a service as its master sees it. Without a running master it is a stub, with no version and no components.
type Service struct {
	Name string
	// ID is the latest application's, and empty for a service that was never launched.
	ID                    string
	State, Version, Queue string
	Components            []Component
	Quicklinks            map[string]string
	// Dependencies are other services, which the master waits for before it starts any component.
	Dependencies []string
	// Yarnfile is the whole answer.
	Yarnfile []byte `json:"-"`
	// ReadAt is the time of the answer by the cluster's clock.
	ReadAt time.Time `json:"-"`
}

// Component is one component of a Service.
type Component struct {
	Name, State    string
	Count          int                    `json:"number_of_containers"`
	RestartPolicy  string                 `json:"restart_policy"`
	ReadinessCheck *struct{ Type string } `json:"readiness_check"`
	Artifact       struct{ Type string }
	Dependencies   []string
	Containers     []Container
}

// Container is one container of a Component. A dead one stays listed until its replacement starts.
type Container struct {
	ID       ContainerID
	State    string
	Instance string `json:"component_instance_name"`
	Host     string `json:"bare_host"`
	// IP is a comma-separated list.
	IP         string
	LaunchTime int64 `json:"launch_time"`
}

// IsStub reports whether no master answered.
func (s Service) IsStub() bool { return len(s.Components) == 0 }

// Counts returns the number of containers that the master aims for, by component.
func (s Service) Counts() map[string]int {
	counts := make(map[string]int, len(s.Components))
	for _, component := range s.Components {
		counts[component.Name] = component.Count
	}
	return counts
}

// Upgrading reports whether an upgrade is under way, or being cancelled.
func (s Service) Upgrading() bool { return strings.Contains(s.State, "UPGRADING") }

// callServices is the one retry for the 500s of the Services API.
func (c *Client) callServices(ctx context.Context, request httpapi.Request, body, answer any) (*httpapi.Response, error) {
	for paused, pause := time.Duration(0), firstPause; ; paused, pause = paused+pause, 2*pause {
		response, err := call(ctx, c.services, request, body, answer)
		if paused >= retryFor(request, err) || app.Pause(ctx, pause) != nil {
			return response, err
		}
	}
}

func retryFor(request httpapi.Request, err error) time.Duration {
	switch {
	case !IsServerError(err):
	case RefusedWith(err, "[Source: (org.apache.hadoop.", "Checksum error"):
		// A master rewrites the stored Yarnfile in place. The Services API reads that file before it does anything,
		// so even a write that found half of it had no effect.
		return rewriteRetryFor
	case request.Method == "":
		return masterMoveRetryFor // a read gets a 500 while the master moves
	}
	return 0
}

// Service returns an error that wraps app.ErrNotFound if the user has no such service.
func (c *Client) Service(ctx context.Context, name string) (Service, error) {
	var service Service
	response, err := c.callServices(ctx, httpapi.Request{Path: []string{name}}, nil, &service)
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.code == codeNoSuchService {
		return Service{}, fmt.Errorf("service %s %w", name, app.ErrNotFound)
	}
	switch {
	case isBare404(err):
		return Service{}, fmt.Errorf("%w. The Services API needs yarn.webapp.api-service.enable, and services_endpoints if a gateway serves it elsewhere", err)
	case err != nil:
		return Service{}, err
	case service.State == "":
		return Service{}, errors.New("YARN's answer describes no service")
	}
	date, _ := http.ParseTime(response.Header.Get("Date"))
	service.Yarnfile, service.ReadAt = response.Body, cmp.Or(date, time.Now())
	return service, nil
}

// CreateService stores and launches a service.
func (c *Client) CreateService(ctx context.Context, yarnfile json.RawMessage) error {
	_, err := c.callServices(ctx, httpapi.Request{Method: http.MethodPost, Timeout: slowWriteTimeout}, yarnfile, nil)
	return err
}

// UpgradeService begins the upgrade that a Yarnfile asks for with its state.
func (c *Client) UpgradeService(ctx context.Context, name string, yarnfile json.RawMessage) error {
	return c.put(ctx, name, yarnfile, false)
}

// serviceRequest is the body of a PUT, of which YARN uses only the first field that is set.
type serviceRequest struct {
	State      string           `json:"state,omitempty"`
	Components []componentCount `json:"components,omitempty"`
	Lifetime   int64            `json:"lifetime,omitempty"`
}

type componentCount struct {
	Name  string `json:"name"`
	Count int    `json:"number_of_containers"`
}

// put may send a repeatable request twice: the second is harmless, or refused with a message that the caller knows.
func (c *Client) put(ctx context.Context, name string, body any, repeatable bool) error {
	_, err := c.callServices(ctx, httpapi.Request{Method: http.MethodPut, Path: []string{name}, Repeatable: repeatable}, body, nil)
	return err
}

// Flex sets the number of a component's containers. The master follows a moment later.
func (c *Client) Flex(ctx context.Context, name, component string, count int) error {
	// A second flex to the same count makes the component stable too early, and its master then releases the new containers.
	return c.put(ctx, name, serviceRequest{State: "FLEX", Components: []componentCount{{Name: component, Count: count}}}, false)
}

// SetLifetime makes a running service expire that many seconds from now.
func (c *Client) SetLifetime(ctx context.Context, name string, seconds int64) error {
	return c.put(ctx, name, serviceRequest{Lifetime: seconds}, true)
}

// StartService launches the stored Yarnfile, unless the service runs.
func (c *Client) StartService(ctx context.Context, name string) error {
	err := c.put(ctx, name, serviceRequest{State: "STARTED"}, true)
	if RefusedWith(err, "because it already exists") {
		return nil
	}
	return err
}

// CancelUpgrade begins to undo an upgrade, if one is under way.
func (c *Client) CancelUpgrade(ctx context.Context, name string) error {
	// A second cancel would restart the containers once more.
	err := c.put(ctx, name, serviceRequest{State: ServiceCancelling}, false)
	if RefusedWith(err, "nothing to cancel") {
		return nil
	}
	return err
}

// DestroyService stops a service and deletes what is stored of it, if anything is.
func (c *Client) DestroyService(ctx context.Context, name string) error {
	_, err := c.callServices(ctx, httpapi.Request{Method: http.MethodDelete, Path: []string{name}, Repeatable: true, Timeout: slowWriteTimeout}, nil, nil)
	if RefusedWith(err, name+" doesn't exist") {
		return nil
	}
	return err
}
