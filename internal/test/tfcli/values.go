package tfcli

import (
	"bytes"
	"encoding/json"
)

// Values are the attributes of the provider's resources and data sources, written from the public interface and not
// from the provider's own types. A null reads as the zero value, unless the field is a pointer.
type Values struct {
	ID             string     `json:"id"`
	Definition     string     `json:"definition"`
	DefinitionJSON string     `json:"definition_json"`
	Normalized     string     `json:"normalized"`
	LastChange     LastChange `json:"last_change"`
	Status         Status     `json:"status"`
	Endpoints      Endpoints  `json:"endpoints"`

	Instances []Instance        `json:"instances"`
	Apps      map[string]Status `json:"apps"`
	Counts    map[string]int    `json:"counts"`
}

// LastChange is the last_change attribute.
type LastChange struct {
	Action  string            `json:"action"`
	Objects map[string]string `json:"objects"`
	Fields  map[string]string `json:"fields"`
	Reasons map[string]string `json:"reasons"`
}

// Status is the status attribute.
type Status struct {
	State             string               `json:"state"`
	Healthy           bool                 `json:"healthy"`
	Cause             string               `json:"cause"`
	Diagnostics       string               `json:"diagnostics"`
	ExpectedInstances *int                 `json:"expected_instances"`
	ReadyInstances    int                  `json:"ready_instances"`
	PendingInstances  int                  `json:"pending_instances"`
	OutdatedInstances int                  `json:"outdated_instances"`
	Components        map[string]Component `json:"components"`
	Master            Master               `json:"master"`
	LastFailure       *Failure             `json:"last_failure"`
}

// Expected is expected_instances, or -1 where that is null.
func (s Status) Expected() int {
	if s.ExpectedInstances == nil {
		return -1
	}
	return *s.ExpectedInstances
}

// String gives the status as JSON, so that a failing test shows values instead of pointers.
func (s Status) String() string {
	encoded, _ := json.Marshal(s)
	return string(encoded)
}

// Component is an entry of status.components.
type Component struct {
	State             string `json:"state"`
	ExpectedInstances *int   `json:"expected_instances"`
	ReadyInstances    int    `json:"ready_instances"`
}

// Master is status.master.
type Master struct {
	State         string            `json:"state"`
	PlatformState string            `json:"platform_state"`
	ID            string            `json:"id"`
	Host          string            `json:"host"`
	Diagnostics   string            `json:"diagnostics"`
	Attributes    map[string]string `json:"attributes"`
}

// Failure is status.last_failure.
type Failure struct {
	Instance   string      `json:"instance"`
	Host       string      `json:"host"`
	Time       string      `json:"time"`
	Cause      string      `json:"cause"`
	Reason     string      `json:"reason"`
	Message    string      `json:"message"`
	Containers []Container `json:"containers"`
}

// Container is one container of a failure or an instance.
type Container struct {
	Name     string `json:"name"`
	Cause    string `json:"cause"`
	Reason   string `json:"reason"`
	ExitCode *int   `json:"exit_code"`
	Message  string `json:"message"`
	Restarts int    `json:"restarts"`
}

// Instance is an entry of a data source's instances.
type Instance struct {
	ID         string      `json:"id"`
	Component  string      `json:"component"`
	State      string      `json:"state"`
	Host       string      `json:"host"`
	Address    string      `json:"address"`
	Ports      []int       `json:"ports"`
	Current    bool        `json:"current"`
	Cause      string      `json:"cause"`
	Reason     string      `json:"reason"`
	Message    string      `json:"message"`
	Containers []Container `json:"containers"`
}

// Endpoint is an entry of endpoints.
type Endpoint struct {
	Host  string `json:"host"`
	Ports []int  `json:"ports"`
	URL   string `json:"url"`
}

// Endpoints is an app's endpoints attribute.
type Endpoints map[string]Endpoint

// UnmarshalJSON passes over the list that appdeploy_cluster has under the same name.
func (e *Endpoints) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		return nil
	}
	return json.Unmarshal(data, (*map[string]Endpoint)(e))
}
