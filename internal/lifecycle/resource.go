// Package lifecycle plans, refreshes, applies and destroys an app, the same way
// on every platform. It holds no Terraform type.
package lifecycle

import (
	"errors"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// ErrSettingsUnknown is what Connect returns while the provider's settings depend on the apply.
var ErrSettingsUnknown = errors.New("the provider's settings are not known until apply")

// Resource is one resource type, for one Terraform run.
type Resource struct {
	// Type is its name in Terraform.
	Type    string
	Format  app.Format
	Memo    app.MemoFormat
	Connect func() (app.Client, error)
	// LogsInStatus is the provider setting of that name.
	LogsInStatus bool

	run run
}

// Arguments is what a user configures, without the secrets.
type Arguments struct {
	Definition string
	// Scope is the default namespace.
	Scope         string
	Wait          app.Wait
	Ignore        []definition.Pattern
	Triggers      map[string]string
	Rollback      bool
	Redeploy      bool
	AllowDataLoss bool
	ShowValues    bool
	// Printed is true if Terraform prints the definition, which is then JSON.
	Printed bool
	// SecretsVersion is a number as text, and empty if unset.
	SecretsVersion string
}

// State is a resource as Terraform keeps it.
type State struct {
	Arguments
	ID         string
	Normalized string
	Record     Record
	// Observed is true once Endpoints and Status come from this run. Until then
	// only what a plan needs of Status is filled, from saved state.
	Observed  bool
	Endpoints map[string]app.Endpoint
	Status    app.Status
	// TakenOver is app.Observation's. It is saved in status, since the delete of a replace gets no Record.
	TakenOver []string

	// renewal is a restart token that also writes the secrets again, for what a replace has kept.
	renewal string
	// rollingBack is true in the state that a rollback starts from.
	rollingBack bool
}

// Error is a failure, worded for the user.
type Error struct {
	Summary, Detail string
	// EmptyDefinition is true if the only fault is that the definition holds nothing.
	EmptyDefinition bool
}

func (e *Error) Error() string {
	return e.Summary + ": " + e.Detail
}

func (s State) ref(spec app.Spec) app.Ref {
	return app.Ref{ID: s.ID, Spec: spec, Memo: s.Record.Memo, Owner: s.Record.Owner, Ignore: s.Ignore, UntilCompleted: s.Wait.UntilCompleted}
}
