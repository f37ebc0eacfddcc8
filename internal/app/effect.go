package app

import (
	"slices"

	"terraform-provider-appdeploy/internal/definition"
)

// Predictor is a Format that can tell a plan's reader more than Classify does. Without one,
// a plan gives no reasons of the platform's, and all of status is unknown until the apply.
type Predictor interface {
	// Effects has an entry for each key of change.Objects. It is not asked about a new resource or a replace.
	Effects(comparison Comparison, change Change) map[string]Effect
}

// Effect is what a change does to one object. The zero value promises nothing.
type Effect struct {
	// Reasons says why the object restarts or is recreated. The caller adds restart triggers and redeploys.
	Reasons []string
	// Status is how far the status of a healthy object differs once its rollout has finished.
	Status StatusEffect
	// Component and Endpoint say whether status.components and endpoints have the object's key afterwards.
	Component, Endpoint Presence
	// IsController is true if status.master, where its id is the object's key, describes the object itself.
	IsController bool
	// ReplacesMaster is true if the app may have a new master afterwards.
	ReplacesMaster bool
}

// StatusEffect is how much of a status changes. A smaller one changes more.
type StatusEffect int

// The status effects.
const (
	ChangesState StatusEffect = iota
	ChangesCounts
	KeepsStatus
)

// Presence says whether a map has an object's key after the apply.
type Presence int

// The presences.
const (
	// Uncertain also covers a map whose keys are not those of objects.
	Uncertain Presence = iota
	// Unchanged means that the entry, or its absence, stays.
	Unchanged
	// Present means that there is an entry, whose value may be new.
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
