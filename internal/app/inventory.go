package app

import (
	"context"
	"time"

	"terraform-provider-appdeploy/internal/secrets"
)

// Lookup names an app that Terraform may not manage. Unset fields are empty.
type Lookup struct {
	Name string
	// Scope is the Kubernetes namespace or the YARN user.
	Scope string
	// Kind is the Kubernetes kind.
	Kind string
	// ID is the YARN application id.
	ID string
	// Logs is true if a failed instance's log lines are wanted.
	Logs bool
	// Since is as in Query. It is set for the read that follows a wait.
	Since time.Time
}

// Inspector reads any app, for the data sources.
type Inspector interface {
	// Inspect fills Facts, Endpoints, Instances (in a fixed order) and Warnings.
	// A missing app is Gone, with the reason in Facts.Notes, and no error.
	Inspect(ctx context.Context, lookup Lookup) (Observation, error)
}

// Filter selects apps.
type Filter struct {
	// Scope is a namespace, group or queue, and empty for all. For a Finder on YARN it is the user.
	Scope  string
	Labels map[string]string
	// Kinds are Kubernetes kinds as keys spell them. Without any, a Lister takes the workloads.
	Kinds []string
}

// Fleet is the facts of many apps, by key.
type Fleet struct {
	Apps     map[string]Facts
	Warnings []Warning
}

// Lister reads a fleet with a handful of requests.
type Lister interface {
	List(ctx context.Context, filter Filter) (Fleet, error)
}

// Found is an app that can be imported.
type Found struct {
	// ID is what Client.Import takes.
	ID   string
	Name string
}

// Finder finds apps to import, in a fixed order, for terraform query.
type Finder interface {
	Find(ctx context.Context, filter Filter) ([]Found, error)
}

// Cluster describes a platform's own master.
type Cluster struct {
	Healthy         bool
	Version, Leader string
	Attributes      map[string]string
	Endpoints       []EndpointHealth
}

// EndpointHealth is the state of one configured address.
type EndpointHealth struct {
	URL     string
	Healthy bool
	// Role is "leader", "standby", or empty where unknown or meaningless.
	Role string
	// Message says what is wrong.
	Message secrets.Text
}

// ClusterReader reports on a platform's master. A dead endpoint is a result, not an error.
type ClusterReader interface {
	Cluster(ctx context.Context) (Cluster, error)
}

// Endpoint is an address at which an app can be reached.
type Endpoint struct {
	Host  string
	Ports []int
	URL   string
}

// InstanceState is where one instance stands.
type InstanceState string

// The instance states.
const (
	InstancePending   InstanceState = "pending" // not running yet
	InstanceRunning   InstanceState = "running" // running, and not ready
	InstanceReady     InstanceState = "ready"
	InstanceStopping  InstanceState = "stopping"
	InstanceCompleted InstanceState = "completed"
	InstanceFailed    InstanceState = "failed"
	InstanceUnknown   InstanceState = "unknown"
)

// InstanceOf is a real pod, task or container.
type InstanceOf[W Words] struct {
	ID, Component string
	State         InstanceState
	Host, Address string
	Ports         []int
	// Current is false for an instance of an earlier revision.
	Current    bool
	Cause      Cause
	Reason     string
	Message    W
	Containers []ContainerOf[W]
}
