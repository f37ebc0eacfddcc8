package lifecycle

import (
	"cmp"
	"encoding/json"
	"fmt"

	"terraform-provider-appdeploy/internal/app"
)

// recordVersion rises when an older release would misread a Record. DecodeRecord must then upgrade the older forms.
const recordVersion = 2

// Record is a resource's private state. It keeps definitions as text, never
// normalized or hashed, so that every release compares them with its own rules.
type Record struct {
	Owner   string   `json:"owner,omitempty"`
	Address string   `json:"address,omitempty"`
	Memo    app.Memo `json:"memo,omitempty"`

	// Applied is the definition last written, or tried. State's own follows drift.
	Applied string `json:"-"`
	// Running is the live definition, where it differs from state's at ignored paths.
	Running string `json:"-"`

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
	// Moved is true from a moved block until the next apply, which takes over the app's other objects.
	Moved bool `json:"moved,omitempty"`
}

// savedRecord is a Record as JSON.
type savedRecord struct {
	Version     int `json:"v"`
	MemoVersion int `json:"memo_v,omitempty"`
	Record
	Applied packedText   `json:"applied,omitempty"`
	Running packedText   `json:"running,omitempty"`
	State   releaseState `json:"state,omitempty"`
	Health  health       `json:"health,omitempty"`
	Down    []string     `json:"down_keys,omitempty"`
	// GoodIs names the text that the good release shares, so that state holds a large definition once.
	GoodIs    string     `json:"good_is,omitempty"`
	Good      packedText `json:"good,omitempty"`
	GoodScope string     `json:"good_scope,omitempty"`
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
		saved.Good, saved.GoodScope = packedText(h.good.Definition), h.good.Scope
	}
	if saved.Running = packedText(state.Record.Running); state.Record.Applied != state.Definition {
		saved.Applied = packedText(state.Record.Applied)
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
	saved.Applied = cmp.Or(saved.Applied, packedText(arguments.Definition))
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
	record.Applied, record.Running = string(saved.Applied), string(saved.Running)
	record.history = history{state: saved.State, health: saved.Health, down: saved.Down, good: release{string(saved.Good), saved.GoodScope}}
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
	case string(s.Good) != arguments.Definition:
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
