package app

import "context"

// Mover is a Client whose apps can come from another provider's resource, by a moved block.
type Mover interface {
	// Move is Import for the object that the old resource managed. It also takes the other objects of wanted that
	// exist and can have come from that provider. wanted is empty in a refresh, which has no configuration.
	// The error wraps ErrNotFound only if the moved object itself is gone.
	Move(ctx context.Context, id string, wanted Spec) (Moved, error)
}

// Moved is what a Mover has found.
type Moved struct {
	Imported
	// Whole is true if the old resource was a whole app, so that there is never more to take.
	Whole bool
	// Unproven lists the taken objects of which the platform cannot tell who made them.
	Unproven []string
}
