package definition

import (
	"fmt"
	"strings"
)

// Error is a fault in a definition, with its place. Its message never quotes a
// value that could be a secret.
type Error struct {
	// Document and Line count from 1, and are 0 where unknown.
	Document, Line int
	Path           Path
	Message        string
	// Empty is true if the only fault is that there is nothing to deploy.
	Empty bool
}

func (e *Error) Error() string {
	var place []string
	if e.Document > 0 {
		place = append(place, fmt.Sprintf("document %d", e.Document))
	}
	if e.Line > 0 {
		place = append(place, fmt.Sprintf("line %d", e.Line))
	}
	if len(e.Path) > 0 {
		place = append(place, e.Path.String())
	}
	if len(place) == 0 {
		return e.Message
	}
	return strings.Join(place, ", ") + ": " + e.Message
}
