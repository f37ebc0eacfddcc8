package app

import (
	"errors"
	"strings"
)

// ErrDenied marks a refusal of the credentials or their rights. It ends a wait
// at once; any other failed read is tried again.
var ErrDenied = errors.New("access denied")

// ErrNotFound marks the platform's own word that an app does not exist.
var ErrNotFound = errors.New("does not exist")

// ErrStandIn refuses to send a definition that an import made up for an app whose own cannot be read.
var ErrStandIn = errors.New("this definition only stands in for that of an imported app, which cannot be read")

// ExistsError refuses to write over what this resource did not create.
type ExistsError struct {
	// Keys are the objects that exist.
	Keys []string
	// ID is what to import to adopt them.
	ID string
	// Claimed is true if they carry the mark of another appdeploy resource.
	Claimed bool
}

func (e *ExistsError) Error() string {
	verb := " already exists"
	if len(e.Keys) > 1 {
		verb = " already exist"
	}
	if e.Claimed {
		verb += ", managed by another appdeploy resource or pipeline"
	}
	return strings.Join(e.Keys, ", ") + verb
}
