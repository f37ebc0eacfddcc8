package app

import "context"

// Matcher is a Client whose live apps hold more than Observation.Live shows, such as what controllers add.
type Matcher interface {
	// Match returns comparison.From, made to agree with To wherever the live app already does, so
	// that a plan costs only what it changes. It only reads, and is asked only if there are Diffs.
	// Terraform plans again at apply and demands the same answer, so what may move meanwhile comes from refreshed.
	Match(ctx context.Context, ref Ref, comparison Comparison, refreshed Status) (Spec, error)
}
