package app

import (
	"context"
	"errors"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// Format is the pure half of a platform. It needs no provider settings.
type Format interface {
	// Normalize checks and normalizes a definition, and leaves the documents
	// unchanged. scope is the default namespace, if the platform has one. Faults
	// come from Document.Errorf, joined by errors.Join. Any string may hold
	// placeholders for secrets, which stay as they are.
	Normalize(documents []definition.Document, scope string, memo Memo) (Spec, error)
	// ID returns the resource's id, whatever the objects' order, or "" if the server assigns it.
	ID(spec Spec) string
	// Classify says what the platform would do. It is not asked about a new resource.
	Classify(comparison Comparison) Change
	// Exposure judges a path of an object's Normal.
	Exposure(key string, path definition.Path) Exposure
	// StoredData names the stored data that deleting the object would lose, or returns "".
	StoredData(object Object, memo Memo) string
}

// PathChecker is a Format that knows which paths an object could have. Without
// one, an ignored path gets a warning unless the definition has it now.
type PathChecker interface {
	// CanHold judges a path with wildcards that matches nothing in the object today.
	CanHold(object Object, path definition.Path) bool
}

// FileReader is a Format whose definitions name local files. The scope that Normalize gets is then a JSON
// object with the SHA-256 of each, by path, as they were when the release was planned.
type FileReader interface {
	LocalFiles(spec Spec) []string
}

// Ref identifies a deployed app.
type Ref struct {
	// ID is empty before the first write if the server assigns it.
	ID string
	// Spec is what was last written, or is being written.
	Spec Spec
	Memo Memo
	// Owner is a random token of this resource, for a platform that can mark
	// its objects. Import makes a new one.
	Owner string
	// Ignore lists the paths that someone else owns.
	Ignore []definition.Pattern
	// UntilCompleted is true if the resource's wait says that the app is meant to end.
	UntilCompleted bool
}

// Query says how much of an Observation is needed.
type Query struct {
	// Since is the oldest acceptable time for the server's answers; see Snapshot.
	// The zero time accepts anything read in this run after our last write.
	Since time.Time
	// Waiting is true in the wait loop, which needs Component.ReadyIDs and every
	// sign of failure, and does not look at Live.
	Waiting bool
	// Redactor is the one for state. A platform needs it for text that it keeps in Memo, and need
	// not fetch logs unless it takes them or Waiting is true.
	Redactor secrets.Redactor
}

// Observation is one look at an app.
type Observation struct {
	// Gone is the platform's own word that nothing of the app exists. Facts.Notes may say why.
	Gone bool
	// Live is Ref.Spec as it now is: each Normal with whatever counts as drift
	// put in, and without the objects that no longer exist. The caller deals
	// with ignored paths and placeholders. Nil means unreadable, never drift.
	Live *Spec
	// Marked is true if the app carries a mark of secrets.Paths. State does not
	// know of the secrets that a killed apply wrote.
	Marked bool
	// TakenOver lists the objects that another resource has marked as its own.
	TakenOver []string
	// WorkPending is true if an interrupted apply left work that no difference shows,
	// such as a restart. Classify is then asked, and finds the details in Memo.
	WorkPending bool
	// Superseded says how someone else has replaced or cancelled the revision
	// that we wrote. It ends a wait, and means nothing outside one.
	Superseded string
	Facts      Facts
	Endpoints  map[string]Endpoint
	// Instances is filled by an Inspector only.
	Instances []Instance
	// Memo replaces Ref.Memo, also from one poll of a wait to the next. Nil keeps it.
	Memo Memo
	// Warnings tell of evidence that was out of reach.
	Warnings []Warning
}

// Write asks a platform to bring some objects to their wanted form.
type Write struct {
	// Ref.Spec is what has been written so far: nothing, at the start of a create.
	Ref Ref
	// Comparison and Change cover the whole apply, and come from a fresh
	// Observation. In a create, From is empty and every key has ActionCreate.
	// Only a rollback comes with Change.Replace: the platform then deletes the app and makes it again.
	Comparison Comparison
	Change     Change
	Create     bool
	// Keys are the objects of Comparison.To in this wave, changed or not. The
	// platform writes those that Change calls for. For an object that exists it
	// sends the live values at Ref.Ignore (see definition.Overlay).
	Keys []string
	// Later are the objects of the waves that follow.
	Later []string
	// Secrets has a value for every placeholder.
	Secrets secrets.Values
	Reason  string
	// Wait is for a platform that must see one step of a change succeed before it sends the next.
	Wait Wait
	// AllowDataLoss is for a platform that learns only while it writes whether data would be lost.
	AllowDataLoss bool
}

// Receipt tells what a Write did. It is valid beside an error too.
type Receipt struct {
	// ID is needed only where the server assigns it.
	ID string
	// Memo replaces Ref.Memo. Nil keeps it.
	Memo Memo
	// Written and Unsure matter beside an error: the keys of the objects that
	// the platform is known to have taken, and of those it may have.
	Written, Unsure []string
	Warnings        []Warning
}

// Imported is a running app, as a short definition.
type Imported struct {
	// ID is the id in its usual spelling.
	ID string
	// Definition is JSON without defaults, status or server-owned fields, and
	// with placeholders for Secret values and at the marked secrets.Paths.
	Definition string
	// Unreadable is true if the platform cannot tell the definition (a job, a dead
	// service). Definition is then a valid stand-in, and the first one that the user
	// configures is taken for what runs.
	Unreadable bool
	Memo       Memo
	Warnings   []Warning
}

// Client is the half of a platform that talks to it. It is safe for concurrent
// use, lives for one Terraform run, and returns soon after its context ends.
type Client interface {
	// Address names the cluster, and the user where names are per user. The order
	// of endpoints does not change it.
	Address() string
	// Observe only reads.
	Observe(ctx context.Context, ref Ref, query Query) (Observation, error)
	// CheckVacant returns an *ExistsError if any of these objects of ref.Spec
	// exists and is not ours. It is called, with fresh reads, before the first
	// write of a create, and of an update that adds objects.
	CheckVacant(ctx context.Context, ref Ref, keys []string) error
	// Apply writes one wave, and does not wait for its instances.
	Apply(ctx context.Context, write Write) (Receipt, error)
	// Delete returns once the objects are gone. One that is already gone is no error.
	Delete(ctx context.Context, deletion Deletion) error
	// Import returns an error that wraps ErrNotFound if the app does not exist.
	Import(ctx context.Context, id string) (Imported, error)
}

// Validator is a Client that can have the server judge a Write at plan time.
type Validator interface {
	// Validate changes nothing. Its error means that the server refuses the
	// definition; what it could not check is at most a warning. Keys holds every
	// object, and Secrets lacks the values that are not known yet.
	Validate(ctx context.Context, write Write) ([]Warning, error)
}

// Finisher is a Client that tidies up once an apply's waits are over.
type Finisher interface {
	// Finish returns the memo that replaces Ref.Memo, or nil to keep it. Its error is only a warning.
	Finish(ctx context.Context, ref Ref, succeeded bool) (Memo, error)
}

// Resolver is a Client that can settle a Tentative Spec.
type Resolver interface {
	// Resolve returns memo with what Normalize lacked, as far as the server knows it.
	Resolve(ctx context.Context, spec Spec, memo Memo) (Memo, error)
}

// Recoverer is a Client that needs Ref.Owner or Ref.Memo to delete an app. Terraform gives
// the delete of a replace no record of ours, so they are rebuilt from what the server shows.
type Recoverer interface {
	// Recover takes all objects of ref.Spec for the resource's own, as far as it may have made them.
	Recover(ctx context.Context, ref Ref) (owner string, memo Memo, err error)
}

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
