package app

import (
	"encoding/json"
	"fmt"
)

// Memo is a platform's own JSON record of an app, kept in private state: the revision written,
// assigned ports, evidence of failures. It holds no secret, stays small, and does not change
// while a healthy app is untouched. Every method must cope with an empty one.
type Memo = json.RawMessage

// MemoFormat describes the memos of one resource type. The zero value is that of a type that keeps none.
type MemoFormat struct {
	// Version rises when an older release would misread a memo.
	Version int
	check   func(Memo) error
}

// MemoFormatOf returns the format of memos that are a T.
func MemoFormatOf[T any](version int) MemoFormat {
	return MemoFormat{Version: version, check: func(memo Memo) error { return json.Unmarshal(memo, new(T)) }}
}

// Check refuses a saved memo that this release cannot read. To take it for an empty one would
// forget, for example, that a Namespace is someone else's.
func (f MemoFormat) Check(memo Memo, version int) error {
	switch {
	case len(memo) == 0 || f.check == nil:
		return nil
	case version > f.Version:
		return fmt.Errorf("the platform's part of this state has format %d, and this release reads up to %d: upgrade the provider", version, f.Version)
	}
	if err := f.check(memo); err != nil {
		return fmt.Errorf("reading the platform's part of private state: %w", err)
	}
	return nil
}

// ReadMemo decodes a memo, or the part of it that T describes, into a value that the caller may change.
func ReadMemo[T any](memo Memo) T {
	var decoded T
	if len(memo) > 0 {
		_ = json.Unmarshal(memo, &decoded) // Every memo has passed MemoFormat.Check, or comes from WriteMemo.
	}
	return decoded
}

// WriteMemo reverses ReadMemo.
func WriteMemo[T any](value T) Memo {
	encoded, _ := json.Marshal(value) // Memos hold only strings, numbers and times.
	return encoded
}
