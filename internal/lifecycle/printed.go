package lifecycle

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// The limits of a definition that Terraform prints. Its diff of a string's lines, or of a list's
// items, takes about 20 bytes for each pair of them: 320 MB at MaxPrintedLines.
const (
	MaxPrintedBytes = 512 << 10
	MaxPrintedLines = 4000
)

// CheckPrintable refuses a text that Terraform cannot print as JSON, or that would show a secret.
func CheckPrintable(format app.Format, text string, spec app.Spec) error {
	if !json.Valid([]byte(text)) {
		return &Error{Summary: "definition_json is not JSON", Detail: "It takes one JSON value, such as jsonencode returns. For YAML, or several documents, use definition."}
	}
	var keys, places []string
	for _, object := range spec.Objects {
		definition.WalkStrings(object.Source, func(path definition.Path, value string) {
			if value != "" && format.Exposure(object.Key, path) >= app.Secret && !secrets.HasPlaceholder(value) && !secrets.IdentifiesItem(path) {
				keys, places = append(keys, object.Key), append(places, showPath(spec, object.Key, path))
			}
		})
	}
	if len(places) == 0 {
		return nil
	}
	slices.Sort(places)
	return &Error{
		Summary: "definition_json holds a secret value of " + nameKeys(slices.Compact(keys)),
		Detail: "Terraform would print these in every plan that changes them:\n" + listLines(places) +
			"\n\nWrite ((secret.NAME)) there and give the value in secrets_wo, or use definition, which is not printed.",
	}
}

// checkPrintedSize is for a text that a plan is about to print. An import may have left a larger one, which can stay as it is.
func checkPrintedSize(text string) error {
	var excess string
	if len(text) > MaxPrintedBytes {
		excess = fmt.Sprintf("It has %d KiB, and the limit is %d KiB", (len(text)+1023)>>10, MaxPrintedBytes>>10)
	} else if documents, err := definition.Parse(text); err == nil && len(documents) > 0 && longestRun(documents[0].Root) > MaxPrintedLines {
		excess = fmt.Sprintf("It has a string of %d lines or a list of as many items, and the limit is %d", longestRun(documents[0].Root), MaxPrintedLines)
	}
	if excess == "" {
		return nil
	}
	return &Error{
		Summary: "definition_json is too large",
		Detail:  excess + ", since Terraform prints and diffs all of it. Rename the argument to definition, which takes the same text at any size.",
	}
}

// longestRun returns the most lines that a string in the tree has, or items that a list has.
func longestRun(node definition.Node) int {
	parts, _ := definition.Items(node)
	longest := max(len(parts), strings.Count(definition.At[string](node), "\n"))
	for _, part := range slices.AppendSeq(slices.Clip(parts), maps.Values(definition.At[definition.Object](node))) {
		longest = max(longest, longestRun(part))
	}
	return longest
}

// restate returns a definition for a drifted app. Where Terraform prints it, that is the user's own JSON
// with the live values put in, so that the plan shows those values and not every default and respelling.
func (r *Resource) restate(state State, live app.Spec) string {
	if !state.Printed {
		return render(live)
	}
	// A path of the normal form may not exist in the user's spelling. The second try replaces the drifted objects whole.
	for _, byField := range []bool{true, false} {
		text := r.patch(state, live.ByKey(), byField)
		if patched, err := Normalize(r.Format, text, state.Scope, state.Record.Memo); err == nil && same(patched, live, nil) {
			return text
		}
	}
	return render(live)
}

func (r *Resource) patch(state State, live map[string]app.Object, byField bool) string {
	documents, err := definition.Parse(state.Record.Applied)
	if err != nil || len(documents) != 1 {
		return ""
	}
	written, err := r.Format.Normalize(documents, state.Scope, state.Record.Memo)
	if err != nil {
		return ""
	}
	for _, object := range written.Objects {
		// This is a part of documents, which is changed in place.
		root := definition.At[definition.Object](object.Origin.Root)
		running, exists := live[object.Key]
		switch differences := definition.Diff(object.Normal, running.Normal); {
		case root == nil || len(differences) == 0:
		case !exists:
			root[deletedMark] = true
		case !byField:
			clear(root)
			maps.Copy(root, running.Normal)
		default:
			for _, difference := range differences {
				if difference.Kind == definition.Removed {
					definition.Delete(root, difference.Path)
				} else {
					definition.Set(root, difference.Path, definition.Clone(difference.To))
				}
			}
		}
	}
	return string(definition.Marshal(withoutDeleted(documents[0].Root)))
}

// deletedMark is a field that no definition has. It marks an object for withoutDeleted, which finds the list that holds it.
const deletedMark = "\x00deleted"

func withoutDeleted(node definition.Node) definition.Node {
	switch node := node.(type) {
	case definition.Object:
		for name, value := range node {
			node[name] = withoutDeleted(value)
		}
	case definition.List:
		kept := definition.List{}
		for _, item := range node {
			if definition.At[definition.Object](item)[deletedMark] == nil {
				kept = append(kept, withoutDeleted(item))
			}
		}
		return kept
	}
	return node
}
