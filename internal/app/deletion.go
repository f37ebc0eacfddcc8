package app

import (
	"context"
	"time"
)

// Occasion says why objects are deleted. A platform's keep policies may depend on it.
type Occasion int

// The occasions.
const (
	// Leaving objects are no longer in the definition, after an update or a rollback.
	Leaving Occasion = iota
	// Replacing is the first half of a Terraform replace.
	Replacing
	Destroying
)

// Deletion asks a platform to remove some objects of Ref.Spec.
type Deletion struct {
	Ref      Ref
	Keys     []string
	Occasion Occasion
	Reason   string
	// Spares is for a Cascader, which calls it just before it deletes an object that may hold what is
	// not the app's. If the answer is true, it leaves the object on the platform, with no owner.
	Spares func(ctx context.Context, key string) (bool, error)
}

// Cascade is a deletion that has yet to be decided.
type Cascade struct {
	Ref      Ref
	Occasion Occasion
	// Deleted and Recreated are keys of Ref.Spec.
	Deleted, Recreated []string
	// About narrows the question to one of those keys, unless it is empty.
	About string
	// Wanted is what must exist afterwards.
	Wanted Spec
	// Since is as in Query.
	Since time.Time
}

// Stake says what is lost with a Dependent. A greater one is worse.
type Stake int

// The stakes.
const (
	// Incidental things were made for the app, and hold no data.
	Incidental Stake = iota
	// HoldsData is the app's stored data, or a place that may have some and cannot be read.
	HoldsData
	// Foreign things are someone else's, or in a place that may have some and cannot be read.
	Foreign
	// Needed things must stay: the definition declares or keeps them, or they would block the deletion.
	Needed
)

// Dependent is something that a deletion takes with it.
type Dependent struct {
	// Of is the key of the object whose deletion takes it.
	Of string
	// Name is its key, followed by any explanation.
	Name  string
	Stake Stake
}

// Cascader is a Client whose platform can delete more than it is asked to.
type Cascader interface {
	// Dependents only reads. It leaves out the objects' own instances, and what the app deletes anyway.
	Dependents(ctx context.Context, cascade Cascade) ([]Dependent, error)
}

// TakeBackAdvice is the way out when another resource's mark is on an object of the app.
const TakeBackAdvice = "If that resource is gone, as after an apply that was killed, run terraform state rm on this one and apply again: " +
	"the error then prints the block that imports the app."
