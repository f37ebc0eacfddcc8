// Package lifecycle plans, refreshes, applies and destroys an app, the same way
// on every platform. It holds no Terraform type.
package lifecycle

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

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
	// only Status's State, Cause and Diagnostics are filled, from saved state.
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
	return app.Ref{ID: s.ID, Spec: spec, Memo: s.Record.Memo, Owner: s.Record.Owner, Ignore: s.Ignore}
}

// recordVersion rises when an older release would misread a Record. DecodeRecord must then upgrade the older forms.
const recordVersion = 2

// Record is a resource's private state. It keeps definitions as text, never
// normalized or hashed, so that every release compares them with its own rules.
type Record struct {
	Owner   string   `json:"owner,omitempty"`
	Address string   `json:"address,omitempty"`
	Memo    app.Memo `json:"memo,omitempty"`

	// Applied is the definition last written, or tried. State's own follows drift.
	Applied string `json:"applied,omitempty"`
	// Running is the live definition, where it differs from state's at ignored paths.
	Running string `json:"running,omitempty"`

	// Installing is true from a create until an apply has finished its writes.
	Installing bool `json:"installing,omitempty"`
	// Rounds counts the applies that finished their writes, and Retries those since that did not.
	// They make each restart's token new.
	Rounds  int `json:"rounds,omitempty"`
	Retries int `json:"retries,omitempty"`
	// WorkPending is app.Observation's, from the last look.
	WorkPending bool    `json:"owed,omitempty"`
	Import      Unknown `json:"import,omitzero"`
	// Destroying is set by a destroy plan. Terraform passes it to no Delete that is part of a replace.
	Destroying bool `json:"destroying,omitempty"`

	history history
}

// Unknown lists what an import could not read. The first configured value of each is taken for what runs.
type Unknown struct {
	Triggers bool `json:"triggers,omitempty"`
	Secrets  bool `json:"secrets,omitempty"`
	// StandIn is true while state's definition only stands in for the app's own.
	StandIn bool `json:"stand_in,omitempty"`
}

// savedRecord is a Record as JSON.
type savedRecord struct {
	Version     int `json:"v"`
	MemoVersion int `json:"memo_v,omitempty"`
	Record
	State  releaseState `json:"state,omitempty"`
	Health health       `json:"health,omitempty"`
	Down   []string     `json:"down_keys,omitempty"`
	// GoodIs names the text that the good release shares, so that state holds a large definition once.
	GoodIs    string `json:"good_is,omitempty"`
	Good      string `json:"good,omitempty"`
	GoodScope string `json:"good_scope,omitempty"`
}

// The values of savedRecord.GoodIs.
const goodIsApplied, goodIsDefinition = "applied", "definition"

// EncodeRecord returns a state's record as JSON, without the texts that its arguments already hold.
func (r *Resource) EncodeRecord(state State) ([]byte, error) {
	h := state.Record.history
	saved := savedRecord{Version: recordVersion, MemoVersion: r.Memo.Version, Record: state.Record, State: h.state, Health: h.health, Down: h.down}
	switch h.good {
	case release{state.Record.Applied, state.Scope}:
		saved.GoodIs = goodIsApplied
	case state.release():
		saved.GoodIs = goodIsDefinition
	default:
		saved.Good, saved.GoodScope = h.good.Definition, h.good.Scope
	}
	if saved.Applied == state.Definition {
		saved.Applied = ""
	}
	return json.Marshal(saved)
}

// DecodeRecord reverses EncodeRecord. Without data, the arguments count as written and proven.
func (r *Resource) DecodeRecord(data []byte, arguments Arguments) (Record, error) {
	saved := savedRecord{Version: recordVersion, State: stateProven, Health: healthSound, GoodIs: goodIsApplied}
	if len(data) > 0 {
		saved = savedRecord{}
		if err := json.Unmarshal(data, &saved); err != nil {
			return Record{}, fmt.Errorf("reading private state: %w", err)
		}
	}
	saved.Applied = cmp.Or(saved.Applied, arguments.Definition)
	if saved.Version > recordVersion {
		return Record{}, fmt.Errorf("this state has format %d, and this release reads up to %d: upgrade the provider", saved.Version, recordVersion)
	}
	if saved.Version == 1 {
		if err := saved.upgradeFrom1(data, arguments); err != nil {
			return Record{}, fmt.Errorf("reading private state of format 1: %w", err)
		}
	}
	if _, known := transitions[waitPassed][saved.State]; !known {
		return Record{}, fmt.Errorf("reading private state: %q is no state of a release", saved.State)
	}
	record := saved.Record
	record.history = history{state: saved.State, health: saved.Health, down: saved.Down, good: release{saved.Good, saved.GoodScope}}
	switch saved.GoodIs {
	case goodIsApplied:
		record.history.good = release{record.Applied, arguments.Scope}
	case goodIsDefinition:
		record.history.good = arguments.release()
	}
	return record, r.Memo.Check(record.Memo, saved.MemoVersion)
}

// upgradeFrom1 turns the flags of format 1 into a state and a health. Its other fields have kept their names.
func (s *savedRecord) upgradeFrom1(data []byte, arguments Arguments) error {
	var old struct {
		Unfinished, Unconfirmed, Failed, Unsound, Down, Sketch bool

		NeverGood     bool `json:"never_good"`
		AdoptTriggers bool `json:"adopt_triggers"`
		AdoptSecrets  bool `json:"adopt_secrets"`
	}
	err := json.Unmarshal(data, &old)
	s.Import = Unknown{Triggers: old.AdoptTriggers, Secrets: old.AdoptSecrets, StandIn: old.Sketch}
	if s.Good == "" && !old.NeverGood {
		s.Good, s.GoodScope = s.Applied, arguments.Scope
	}
	switch {
	case old.Failed:
		s.State = stateFailed
	case old.Unfinished:
		s.State = stateUnfinished
	case old.Unconfirmed || old.NeverGood:
		s.State = stateUnproven
	case s.Good != arguments.Definition:
		s.State = stateDrifted
	default:
		s.State = stateProven
	}
	switch {
	case old.Down:
		s.Health = healthDown
	case old.Unsound:
		s.Health = healthUnwell
	default:
		s.Health = healthSound
	}
	return err
}

func (r *Record) remember(memo app.Memo) {
	if memo != nil {
		r.Memo = memo
	}
}

// learn ends the grace after an import for each argument that now has a value.
func (u *Unknown) learn(wanted Arguments, spec app.Spec) {
	u.Triggers = u.Triggers && len(wanted.Triggers) == 0
	u.Secrets = u.Secrets && wanted.SecretsVersion == "" && len(secretNames(spec)) == 0
}
