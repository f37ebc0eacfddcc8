// Package custom reads the status of a custom object: by the user's rule for its kind, by a built-in
// one, or else by the conventions that most controllers follow. It makes no request.
package custom

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/secrets"
)

// State is what a controller says of its object. Of two signs in one status, the greater counts.
type State int

// The states.
const (
	// Silent is a status that tells nothing, or none at all.
	Silent State = iota
	Ready
	Completed
	InProgress
	Stopped
	// Blocked is a failure that the controller may retry, and Failed one that it will not.
	Blocked
	Failed
)

// Reading is what an object's own status says.
type Reading struct {
	State State
	// Cause is set for Blocked and Failed.
	Cause app.Cause
	// Sign names the field, condition or rule that decided. It quotes no value.
	Sign string
	// Words are the controller's own.
	Words secrets.Text
	// Phase is the controller's word for the state, if it has one.
	Phase string
	// ObservedGeneration is nil if the controller does not say which generation it has seen.
	ObservedGeneration *int64
	// Expected and ReadyCount are nil where the status has no counts.
	Expected, ReadyCount *int
	// Master names the instance that leads the others.
	Master string
	// CurrentSet names the owned workload of the present revision, for a kind that has one for each.
	CurrentSet string
	// StopField is the path of the field that asks for Stopped, if one does.
	StopField []string
	RunsToEnd bool
	// OwnsNoPods is true of a kind that is known to have none.
	OwnsNoPods bool
}

// Read judges an object of a kind, which is spelled Kind.group. It removes the object's nulls, which mean a field that is not there.
func (r Rules) Read(kind string, object definition.Object) Reading {
	dropNulls(object)
	conditions := conditionsOf(object)
	reading := readConventions(object, conditions)
	if builtin := builtinRules()[kind]; builtin != nil {
		reading = builtin.apply(object, reading)
		reading.Sign = "its status"
	}
	// The user's rule decides the state, and leaves the counts as they are.
	if rule := r[kind]; rule != nil {
		reading = rule.apply(object, reading)
	}
	reading.ObservedGeneration = observedGeneration(object, conditions)
	if reading.State == Stopped {
		reading.StopField = stopField(object)
	}
	if reading.State >= Blocked && reading.Cause == "" {
		reading.Cause = app.CauseError
		if reading.Words.Matches(deadline()) {
			reading.Cause = app.CauseDeadlineExceeded
		}
	}
	// A phase reaches state without passing the redactor, so only plain words do.
	if !plainWords().MatchString(reading.Phase) {
		reading.Phase = ""
	}
	return reading
}

var (
	deadline   = lazyregexp.New(`\b(Progress)?DeadlineExceeded\b`)
	plainWords = lazyregexp.New(`^[A-Za-z_ -]{1,64}$`)
)

func dropNulls(node definition.Node) {
	for name, value := range definition.At[definition.Object](node) {
		if dropNulls(value); value == nil {
			delete(definition.At[definition.Object](node), name)
		}
	}
	for _, item := range definition.At[definition.List](node) {
		dropNulls(item)
	}
}

// integer reads a whole number, which some controllers write as text.
func integer(node definition.Node) (int64, bool) {
	switch value := node.(type) {
	case int64:
		return value, true
	case string:
		number, err := strconv.ParseInt(value, 10, 64)
		return number, err == nil
	}
	return 0, false
}

func count(node definition.Node) *int {
	if number, ok := integer(node); ok && number >= 0 {
		return new(int(number))
	}
	return nil
}

// observedGeneration takes the older of what the status and its summary conditions say. Without those it takes
// the newest of the conditions that report a success, since a controller leaves alone the conditions that it has no more use for.
func observedGeneration(object definition.Object, conditions []condition) *int64 {
	var said, others []int64
	for _, name := range []string{"observedGeneration", "lastObservedGeneration", "reconciledGeneration", "lastReconciledGeneration"} {
		// A number above the generation is a hash, as Argo Rollouts wrote before 0.10.
		if seen, ok := integer(definition.At[definition.Node](object, "status", name)); ok && seen <= generationOf(object) {
			said = append(said, seen)
		}
	}
	for _, c := range conditions {
		switch {
		case c.generation <= 0:
		case !c.nested && (c.kind == "Ready" || c.kind == "Stalled" && c.status == "True"):
			said = append(said, c.generation)
		case meaningOf(c.kind) == Ready:
			others = append(others, c.generation)
		}
	}
	switch {
	case len(said) > 0:
		return new(slices.Min(said))
	case len(others) > 0:
		return new(slices.Max(others))
	}
	return nil
}

func generationOf(object definition.Object) int64 {
	return definition.At[int64](object, "metadata", "generation")
}

// stopField finds the field by which an object asks to be stopped: suspend: true, state: suspended, replicas: 0, or an annotation.
func stopField(object definition.Object) []string {
	var found [][]string
	var search func(path []string, depth int)
	search = func(path []string, depth int) {
		for name, node := range definition.At[definition.Object](object, path...) {
			at, value := append(slices.Clone(path), name), strings.ToLower(fmt.Sprint(node))
			// Many a feature can be disabled, and that stops no object.
			isStop := func(word string) bool { return stopWords[word] && word != "disabled" }
			if _, nests := node.(definition.Object); nests && depth > 0 {
				search(at, depth-1)
			} else if isStop(name) && value == "true" || isStop(value) || name == "replicas" && value == "0" || name == "running" && value == "false" ||
				path[0] == "metadata" && slices.ContainsFunc(wordsOf(name), isStop) && value != "false" && value != "off" {
				found = append(found, at)
			}
		}
	}
	search([]string{"spec"}, 1)
	search([]string{"metadata", "annotations"}, 0)
	if len(found) == 0 {
		return nil
	}
	return slices.MinFunc(found, func(a, b []string) int { return cmp.Or(len(a)-len(b), slices.Compare(a, b)) })
}
