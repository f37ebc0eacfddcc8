package provider

import (
	"encoding/json"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/lifecycle"
)

// This file is the only way from a resource's arguments to its definition, and back into state.
//
// A configuration sets one of two arguments. An import fills both, since it cannot know which one will follow.
// Where state has both and they differ, the sensitive one counts, and the next run drops the other.
const (
	// hiddenSource is sensitive: Terraform prints a string of many lines whole, and needs quadratic memory to diff it.
	hiddenSource  = "definition"
	printedSource = "definition_json"
)

func (k resourceKind) sourceAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		hiddenSource: schema.StringAttribute{
			Optional: true, Computed: true, Sensitive: true,
			MarkdownDescription: k.definitionHelp + " It is compared by meaning, not by text. A plan does not print it: `last_change` says what changes. " +
				"Terraform keeps it in state. Set either this or `definition_json`.",
		},
		printedSource: schema.StringAttribute{
			Optional: true, Computed: true,
			MarkdownDescription: fmt.Sprintf("In place of `definition`: the same as JSON, which Terraform prints and diffs by itself. "+
				"Generated configuration uses it. A secret value, such as a Secret's, must be a `((secret.name))` placeholder. "+
				"It takes up to %d KiB, with up to %d lines in a string or items in a list.", lifecycle.MaxPrintedBytes>>10, lifecycle.MaxPrintedLines),
		},
	}
}

// sourceOf names the attribute that holds the definition. Beside one that is set, an unknown one can only turn out null.
func sourceOf(values attributes) string {
	if hidden, printed := values[hiddenSource], values[printedSource]; hidden.IsNull() && !printed.IsNull() || !hidden.IsKnown() && isSet(printed) {
		return printedSource
	}
	return hiddenSource
}

func definitionOf(values attributes) string {
	return textOf(values[sourceOf(values)])
}

func isSourceKnown(config attributes) bool {
	return config[sourceOf(config)].IsKnown() && config["namespace"].IsKnown()
}

// validateSource attaches no error to an attribute: Terraform would print its source, with any secret in it.
func (r *appResource) validateSource(config attributes, arguments lifecycle.Arguments, diagnostics *diag.Diagnostics) {
	hidden, printed := config[hiddenSource], config[printedSource]
	switch {
	case hidden.IsNull() && printed.IsNull():
		diagnostics.AddError("Missing definition", "Set definition or definition_json.")
	case isSet(hidden) && isSet(printed):
		diagnostics.AddError("Two definitions", "Set only one of definition and definition_json.")
	case isSourceKnown(config):
		spec, err := lifecycle.Normalize(r.kind.format, arguments.Definition, arguments.Scope, nil)
		if err == nil && arguments.Printed {
			err = lifecycle.CheckPrintable(r.kind.format, arguments.Definition, spec)
		}
		if !isEmptyDefinition(err) {
			report(diagnostics, "Invalid definition", nil, err)
		}
	}
}

// planSource sets both attributes. With KeepText, the saved text stays in place of a configured one that means the same.
// An attribute that the configuration lacks stays as saved where Terraform would otherwise print all of it as removed.
func planSource(planned, config, saved attributes, plan lifecycle.Plan, pending bool) {
	source, null := sourceOf(config), tftypes.NewValue(tftypes.String, nil)
	keepText := plan.KeepText && isSet(saved[source]) && textOf(saved[source]) == definitionOf(saved)
	if planned[source] = config[source]; keepText {
		planned[source] = saved[source]
	}
	switch _, hasPrinted := config[printedSource]; {
	case !hasPrinted:
	case source == printedSource && !config[hiddenSource].IsKnown():
	case source == hiddenSource && config[printedSource].IsNull():
		planned[printedSource] = optionalText(textOf(saved[printedSource]))
	case isSet(config[hiddenSource]) && isSet(config[printedSource]) && isSet(saved[printedSource]):
		// Only ignore_changes gives a configuration both.
		planned[printedSource] = saved[printedSource]
	case source == printedSource && pending && isSet(saved[hiddenSource]):
		// Only the plan that Terraform makes at apply can tell which of the next two cases holds.
		planned[hiddenSource] = unknown(tftypes.String)
	case source == printedSource && keepText && !plan.Acts:
		planned[hiddenSource] = saved[hiddenSource]
	case source == printedSource:
		planned[hiddenSource] = null
	}
}

// isPrinted reports whether definition_json follows what runs. After an import both attributes do, until an apply has written.
func isPrinted(values attributes, record lifecycle.Record) bool {
	return sourceOf(values) == printedSource ||
		isSet(values[printedSource]) && textOf(values[printedSource]) == definitionOf(values) && record.Rounds+record.Retries == 0
}

// saveSource puts a state's definition into values. One that Terraform must not print,
// as after a rollback to a release that definition held, goes into the sensitive attribute.
func (r *appResource) saveSource(values attributes, state lifecycle.State) {
	printable := state.Printed
	if printable && state.Definition != textOf(values[printedSource]) {
		spec, err := lifecycle.Normalize(r.kind.format, state.Definition, state.Scope, state.Record.Memo)
		printable = err == nil && lifecycle.CheckPrintable(r.kind.format, state.Definition, spec) == nil
	}
	if !printable || !values[hiddenSource].IsNull() {
		values[hiddenSource] = text(state.Definition)
	}
	if printable {
		values[printedSource] = text(state.Definition)
	}
}

// dropOutrunSource is dropStaleSource for a refresh in which only definition has followed the app.
// Terraform upgrades the refreshed state again at apply, so a plan must not count on what that would drop.
func dropOutrunSource(values attributes) {
	if textOf(values[printedSource]) != definitionOf(values) && isSet(values[printedSource]) {
		values[printedSource] = optionalText("")
	}
}

// dropStaleSource works on state as JSON. The two texts of an import have one encoding.
func dropStaleSource(state map[string]json.RawMessage) {
	if hidden := state[hiddenSource]; len(hidden) > 0 && len(state[printedSource]) > 0 && string(hidden) != "null" && string(hidden) != string(state[printedSource]) {
		state[printedSource] = json.RawMessage("null")
	}
}
