package app

import (
	"slices"

	"terraform-provider-appdeploy/internal/definition"
)

// Predictor is a Format that can tell a plan's reader more than Classify does. Without one,
// a plan gives no reasons of the platform's, and all of status is unknown until the apply.
type Predictor interface {
	// Effects has an entry for each key of change.Objects, and for any other key whose endpoint may change.
	// It is not asked about a new resource or a replace.
	Effects(comparison Comparison, change Change, wait Wait) map[string]Effect
}

// Effect is what a change does to one object. The zero value promises nothing.
type Effect struct {
	// Reasons says why the object restarts or is recreated. The caller adds restart triggers and redeploys.
	Reasons []string
	// Status is how far the status of a healthy object differs once its rollout has finished.
	// A new object that does not have ChangesState is then deployed or completed.
	Status StatusEffect
	// Component and Endpoint say whether status.components and endpoints have the object's key afterwards.
	Component, Endpoint Presence
	// Like settles an Uncertain Component: status.components has the key if it now has all of these, and lacks it if it has none.
	Like []string
	// GetsAddress is true if the endpoint has an address that the wait may be the first to see.
	GetsAddress bool
	// Completes is true if the object is completed once its rollout has finished.
	Completes bool
	// IsController is true if status.master, where its id is the object's key, describes the object itself.
	IsController bool
	// ReplacesMaster is true if the app may have a new master afterwards.
	ReplacesMaster bool
	// MasterKeeps names the attributes in which that master equals the old one, if the app's state stays.
	MasterKeeps []string
}

// Forecaster is a Format whose changes often replace the resource. Terraform prints the old status against the planned
// one, and plans the new resource without the old: so what is to go unprinted must follow from the definition alone.
type Forecaster interface {
	// Forecast is asked only about a wait for every instance. It returns nil if that wait may pass while the app is not healthy.
	Forecast(spec Spec, wait Wait) *Forecast
}

// Forecast is what a new app's status and endpoints hold once its apply has succeeded. The app is then healthy.
type Forecast struct {
	// State is empty if the app may be deployed or completed.
	State State
	// Mends is true if the app replaces one that is not healthy. The caller sets it.
	Mends bool
	// Uncounted is true if nobody will know how many instances the app expects.
	Uncounted bool
	// Components and Endpoints are nil if their keys are not known, and so is an entry whose value is not.
	Components map[string]*ComponentStatus
	Endpoints  map[string]*Endpoint
}

// StatusEffect is how much of a status changes. A smaller one changes more.
type StatusEffect int

// The status effects.
const (
	ChangesState StatusEffect = iota
	// MayComplete is for a job that is deployed or completed, whichever it is when the wait passes.
	MayComplete
	ChangesCounts
	KeepsStatus
)

// Presence says whether a map has an object's key after the apply.
type Presence int

// The presences.
const (
	Uncertain Presence = iota
	// Unchanged means that the entry, or its absence, stays.
	Unchanged
	// Present means that there is an entry. An endpoint's value may be new.
	Present
	Absent
)

// Reasons words the differences that picks accepts, as "cmd changed".
func Reasons(differences []definition.Difference, picks func(definition.Difference) bool) (reasons []string) {
	for _, difference := range differences {
		if picks(difference) {
			reasons = append(reasons, difference.Path.String()+" "+string(difference.Kind))
		}
	}
	slices.Sort(reasons)
	return reasons
}
