// Package shape reads a definition the way YARN's JSON parsers do: strings, numbers and booleans stand in for each
// other, and null or an empty collection is the same as nothing.
package shape

import (
	"errors"

	"terraform-provider-appdeploy/internal/definition"
)

// maxFaults bounds the work and the message for a file that is wrong throughout.
const maxFaults = 10

// Shape returns the one spelling of a node that is not null, or nil if it amounts to nothing or is at fault.
type Shape func(r *Reader, node definition.Node, path definition.Path) definition.Node

// Reader collects what is wrong with one document.
type Reader struct {
	// KeepUnknown keeps the keys that no Record knows, which are otherwise dropped.
	KeepUnknown bool
	// Unknown lists the paths of those keys.
	Unknown []definition.Path

	document definition.Document
	faults   []error
	silent   bool
}

// Open returns a Reader for the one mapping that a definition must be. kind names that mapping in errors.
func Open(documents []definition.Document, kind string) (*Reader, error) {
	if len(documents) == 0 {
		return nil, &definition.Error{Message: "the definition is empty: it must be a " + kind}
	}
	if len(documents) > 1 {
		return nil, documents[1].Errorf(nil, "a definition holds one %s: use a resource for each", kind)
	}
	document := documents[0]
	if items, isList := definition.Items(document.Root); isList && len(items) == 1 {
		document = document.Sub(definition.Path{}.Index(0))
	}
	if _, isMapping := document.Root.(definition.Object); !isMapping {
		return nil, document.Errorf(nil, "expected one %s, which is a mapping, and found %s", kind, definition.TypeName(document.Root))
	}
	return &Reader{document: document}, nil
}

// Document is the mapping that the Reader reads.
func (r *Reader) Document() definition.Document { return r.document }

// Read returns the document in a Record's shape.
func (r *Reader) Read(record Shape) definition.Object {
	if object, ok := r.read(record, r.document.Root, nil).(definition.Object); ok {
		return object
	}
	return definition.Object{}
}

func (r *Reader) read(shape Shape, node definition.Node, path definition.Path) definition.Node {
	if node == nil {
		return nil
	}
	return shape(r, node, path)
}

// Fault notes what is wrong at a path. The message must not quote a value that could be a secret.
func (r *Reader) Fault(path definition.Path, format string, args ...any) {
	if !r.silent && len(r.faults) < maxFaults {
		r.faults = append(r.faults, r.document.Errorf(path, format, args...))
	}
}

// Err returns the faults so far.
func (r *Reader) Err() error { return errors.Join(r.faults...) }

// UnknownList names the first few unknown keys, for a warning.
func (r *Reader) UnknownList() string {
	list := ""
	for _, path := range r.Unknown[:min(len(r.Unknown), maxFaults)] {
		list += "\n  " + path.String()
	}
	if len(r.Unknown) > maxFaults {
		list += "\n  and more"
	}
	return list
}

// Salvage returns what it can read of a server's answer, in a Record's shape.
func Salvage(record Shape, answer definition.Object) definition.Object {
	return silentReader(answer).Read(record)
}

// silentReader reads a tree that has no text, and so notes no faults.
func silentReader(root definition.Node) *Reader {
	return &Reader{document: definition.Document{Root: root}, silent: true}
}
