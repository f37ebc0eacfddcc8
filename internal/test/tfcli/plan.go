package tfcli

import (
	"encoding/json"
	"reflect"

	tfjson "github.com/hashicorp/terraform-json"
)

// PlanFile is where Plan saves the plan. Pass it to Apply to apply just that.
const PlanFile = "saved.tfplan"

// Plan is a plan that succeeded. Its Result is that of the plan command: ExitCode is 0 without changes, else 2.
type Plan struct {
	Result
	// JSON is the output of `show -json`, and Parsed the same decoded.
	JSON   string
	Parsed tfjson.Plan

	w *Workspace
}

// Change is what a plan does to one resource.
type Change struct {
	Actions tfjson.Actions
	// Before is the refreshed state. In After, what is unknown until apply is left zero.
	Before, After Values

	// KeepsValues is true if no value changes. Terraform also plans an update to record that an attribute has become sensitive.
	KeepsValues bool

	unknown map[string]any
}

// Unknown reports whether a whole attribute is unknown until apply.
func (c Change) Unknown(attribute string) bool { return c.unknown[attribute] == true }

// Plan saves a plan in PlanFile and decodes it.
func (w *Workspace) Plan(args ...string) Plan {
	w.t.Helper()
	plan := Plan{w: w, Result: w.Run(append([]string{"plan", "-detailed-exitcode", "-out=" + PlanFile}, args...)...)}
	if plan.ExitCode != 2 {
		plan.ExpectExit(0)
	}
	plan.JSON = w.Run("show", "-json", PlanFile).ExpectExit(0).Stdout
	w.check(json.Unmarshal([]byte(plan.JSON), &plan.Parsed))
	return plan
}

// Empty reports whether the plan changes nothing.
func (p Plan) Empty() bool { return p.ExitCode == 0 }

// Change returns what the plan does to the resource at address.
func (p Plan) Change(address string) Change {
	p.t.Helper()
	for _, resource := range p.Parsed.ResourceChanges {
		if resource.Address == address {
			change := Change{Actions: resource.Change.Actions, KeepsValues: reflect.DeepEqual(resource.Change.Before, resource.Change.After)}
			change.unknown, _ = resource.Change.AfterUnknown.(map[string]any)
			p.convert(resource.Change.Before, &change.Before)
			p.convert(resource.Change.After, &change.After)
			return change
		}
	}
	p.t.Fatalf("the plan does not hold %s: %s", address, p.Result)
	return Change{}
}

// ExpectAction expects the plan to change the resource, with the given last_change.action.
func (p Plan) ExpectAction(address, action string) Change {
	p.t.Helper()
	change := p.Change(address)
	if change.Actions.NoOp() || change.After.LastChange.Action != action {
		p.t.Fatalf("wanted %s of %s, got %v with last_change %+v: %s", action, address, change.Actions, change.After.LastChange, p.Result)
	}
	return change
}

func (p Plan) convert(from any, to *Values) {
	p.t.Helper()
	encoded, err := json.Marshal(from)
	p.w.check(err)
	p.w.check(json.Unmarshal(encoded, to))
}
