package app

import (
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/definition"
)

// Action is what a change costs. A greater one is costlier.
type Action int

// The actions, from cheapest to costliest.
const (
	ActionNone     Action = iota
	ActionWait            // no write: an earlier rollout has not succeeded
	ActionUpdate          // no instance restarts; an added object counts here
	ActionScale           // instances come or go, and the others stay
	ActionRestart         // instances are replaced
	ActionRecreate        // an object is deleted and made again
	ActionDelete          // an object leaves
	ActionCreate          // the resource is new
)

var actionNames = []string{"none", "wait", "update", "scale", "restart", "recreate", "delete", "create"}

func (a Action) String() string {
	return actionNames[a]
}

// ActionNamed reverses String, and returns ActionNone for any other text.
func ActionNamed(name string) Action {
	return Action(max(0, slices.Index(actionNames, name)))
}

// Comparison is what Format.Classify judges.
type Comparison struct {
	// From is what runs, drift included; an object deleted from outside is absent.
	// To is what is wanted. At ignored paths, To's Normal already holds From's values.
	From, To  Spec
	Operation Operation
	// RollbackHooks is true in the rollback of a failed update, whose plan has named them.
	RollbackHooks bool
	// Diffs holds, by key, the differences of the objects that both have. When
	// secrets are to be written again, each placeholder's path is Changed. An object
	// that was deleted from outside is compared with the form that was last written.
	Diffs map[string][]definition.Difference
	// Restart is not empty when every instance is to restart (restart_triggers).
	Restart string
	// Revive is not empty when a failed, killed or stopped app is to run again
	// (redeploy_on_failure). Down then lists the components that need it.
	//
	// Both are short tokens that stay the same until an apply has finished its
	// writes, so a platform that finds the token on the app has done that restart.
	Revive string
	Down   []string
	Memo   Memo
}

// Change is a platform's verdict on a Comparison.
type Change struct {
	// Objects gives the action for each key that has one, added (ActionUpdate) and
	// leaving (ActionDelete) objects included. The keys are those users see: a
	// YARN service lists its components. It is empty when there is nothing to do.
	Objects map[string]Action
	// Replace is not empty when the change cannot be made in place. It says why, and what is lost.
	Replace string
	// MovesEndpoints is true if the app's endpoints may differ afterwards.
	MovesEndpoints bool
	// DataLoss says what stored data the change would delete, beyond that of
	// whole objects that leave or are recreated, which Format.StoredData covers.
	DataLoss []string
	Warnings []Warning
}

// Action returns the costliest of the objects' actions.
func (c Change) Action() Action {
	return slices.Max(append(slices.Collect(maps.Values(c.Objects)), ActionNone))
}

// Empty reports whether there is nothing to do.
func (c Change) Empty() bool {
	return c.Action() == ActionNone && c.Replace == ""
}

// Exposure says how freely the value at a path may be shown.
type Exposure int

// The exposures.
const (
	// Hidden values read "changed" in last_change.
	Hidden Exposure = iota
	// Shown values are harmless: counts, sizes, images, ports.
	Shown
	// Secret values are also redacted from messages, and a drifted or imported one is kept out of state.
	Secret
	// EncodedSecret values are Secret ones that the platform stores as base64.
	EncodedSecret
)
