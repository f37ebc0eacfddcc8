// Package app is the vocabulary that all platforms share, and the interfaces they implement.
package app

import (
	"slices"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// Object is one thing that a platform stores: a Kubernetes object, a Marathon
// app, or a whole YARN service or job. Its trees are shared: clone before changing one.
type Object struct {
	// Key tells the object from the others of its definition, across revisions.
	Key string
	// Source is what to send: what the user wrote, with placeholders. Live objects need none.
	Source definition.Object
	// Normal is what to compare. It is itself a valid, short definition of the
	// object that normalizes to the same Key and Normal, alone or in a JSON
	// array with the others: drift and imports are rendered from it. It keeps
	// counts even at their default, so that a plan can say "1 -> 3".
	Normal definition.Object
	// Origin locates Source in the user's text, for errors.
	Origin definition.Document
	// Wave orders writes: each wave is healthy before a higher one is written.
	Wave int
	// InstallWaves and UpgradeWaves replace Wave for a hook that is written twice, or at other times in an install than in an upgrade.
	InstallWaves, UpgradeWaves []int
	// RollbackWaves is set for a hook that a rollback runs.
	RollbackWaves []int
	// AlwaysAwaited marks a hook that is waited for, and deleted by its policy, also where the wait is off.
	AlwaysAwaited bool
	// RunsOnce marks a job, which a rollback must not run again unless it has RollbackWaves.
	RunsOnce bool
}

// Operation is what an apply is to an app, which decides the hooks that run.
type Operation int

// The operations.
const (
	// OperationNone is a comparison that is no apply's, in which a hook is an object like any other.
	OperationNone Operation = iota
	// OperationInstall lasts from a create until an apply has written all of the app.
	OperationInstall
	// OperationAdopt is the first apply after an import.
	OperationAdopt
	OperationUpgrade
	// OperationRepair puts back the definition that was last written.
	OperationRepair
	OperationRollback
)

// WavesIn returns the waves in which an operation writes the object.
func (o Object) WavesIn(operation Operation) []int {
	switch {
	case operation == OperationInstall && o.InstallWaves != nil:
		return o.InstallWaves
	case operation == OperationRollback && o.RollbackWaves != nil:
		return o.RollbackWaves
	case operation > OperationInstall && o.UpgradeWaves != nil:
		return o.UpgradeWaves
	}
	return []int{o.Wave}
}

// Spec is a normalized definition.
type Spec struct {
	// Objects have distinct keys.
	Objects []Object
	// Parts are the keys that users see, where they are not the objects' own: a YARN service's components.
	Parts []string
	// KeyedPaths is true where paths are shown after their object's key and a colon.
	KeyedPaths bool
	// Tentative is true where a key is a guess that a Resolver can settle.
	Tentative bool
	// Warnings are shown by a plan that changes the app.
	Warnings []Warning
}

// Find returns the object with a key.
func (s Spec) Find(key string) (Object, bool) {
	index := slices.IndexFunc(s.Objects, func(object Object) bool { return object.Key == key })
	if index < 0 {
		return Object{}, false
	}
	return s.Objects[index], true
}

// ByKey indexes the objects.
func (s Spec) ByKey() map[string]Object {
	objects := make(map[string]Object, len(s.Objects))
	for _, object := range s.Objects {
		objects[object.Key] = object
	}
	return objects
}

// Keys returns the objects' keys, in order.
func (s Spec) Keys() []string {
	keys := make([]string, len(s.Objects))
	for i, object := range s.Objects {
		keys[i] = object.Key
	}
	return keys
}

// Warning is something the user should know, which stops nothing.
type Warning struct {
	Summary, Detail string
	// Quote is what a server or an app said about it. Only Redacted makes that printable.
	Quote secrets.Text
	// Once is true if no later observation repeats it. Of other warnings, a wait shows only its last look's.
	Once bool
}
