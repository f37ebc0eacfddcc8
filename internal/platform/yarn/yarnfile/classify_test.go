package yarnfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

func classify(from, to app.Spec, conditions Conditions) app.Change {
	memo, _ := json.Marshal(conditions)
	diffs := map[string][]definition.Difference{to.Objects[0].Key: definition.Diff(from.Objects[0].Normal, to.Objects[0].Normal)}
	return Format{}.Classify(app.Comparison{From: from, To: to, Diffs: diffs, Memo: memo})
}

func TestClassify(t *testing.T) {
	base, newCommand, newCount := service("", ""), service("", "launch_command: other"), service("", "number_of_containers: 2")
	for name, test := range map[string]struct {
		from, to   string
		conditions Conditions
		// want is an action, or words of the reason for a replace.
		want string
	}{
		"a count":                       {base, newCount, Conditions{}, "scale"},
		"a count while unhealthy":       {base, newCount, Conditions{Unhealthy: true, UpgradesOff: true}, "scale"},
		"a count while stopped":         {base, newCount, Conditions{Down: true}, "not running"},
		"a count behind a dependency":   {base, newCount, Conditions{AwaitingDependencies: []string{"web"}}, "depends on"},
		"a task's count":                {service("", "restart_policy: NEVER"), service("", "restart_policy: NEVER, number_of_containers: 2"), Conditions{}, "neither flex nor upgrade"},
		"a command":                     {base, newCommand, Conditions{}, "restart"},
		"a command while unhealthy":     {base, newCommand, Conditions{Unhealthy: true}, "not healthy"},
		"a command in a stuck upgrade":  {base, newCommand, Conditions{Unhealthy: true, Upgrading: true}, "restart"},
		"a command without upgrades":    {base, newCommand, Conditions{UpgradesOff: true}, "switched off"},
		"a command that was refused":    {base, newCommand, Conditions{Refused: Digest(mustNormalize(t, newCommand).Objects[0].Normal)}, "refused"},
		"another one than was refused":  {base, newCommand, Conditions{Refused: "other"}, "restart"},
		"a command with no instance":    {service("", "number_of_containers: 0"), newCommand, Conditions{}, "no instance"},
		"an image":                      {base, service("artifact: {id: img}", ""), Conditions{}, "restart"},
		"a version":                     {base, service("version: 2", ""), Conditions{UpgradesOff: true}, "update"},
		"a lifetime":                    {base, service("lifetime: 60", ""), Conditions{}, "update"},
		"no more lifetime":              {service("lifetime: 60", ""), base, Conditions{}, "lifetime"},
		"a quicklink":                   {base, service("quicklinks: {ui: x}", ""), Conditions{}, "update"},
		"an expanded quicklink":         {service("quicklinks: {ui: a.shop.etl.example}", ""), service("quicklinks: {ui: 'a.${SERVICE_NAME}.${USER}.${DOMAIN}'}", ""), Conditions{Tokens: Tokens{"USER": "etl"}}, "none"},
		"a quicklink to another user":   {service("quicklinks: {ui: a.bob}", ""), service("quicklinks: {ui: 'a.${USER}'}", ""), Conditions{Tokens: Tokens{"USER": "etl"}}, "update"},
		"a link and a dropped variable": {base, service("quicklinks: {ui: x}", ""), Conditions{Shared: []string{"env A"}}, "restart"},
		"a size":                        {base, service("", "resource: {memory: 65}"), Conditions{}, "resource.memory"},
		"a restart policy":              {base, service("", "restart_policy: ON_FAILURE"), Conditions{}, "restart_policy"},
		"a master's setting":            {base, service("configuration: {properties: {yarn.service.am-resource.memory: 512}}", ""), Conditions{}, "am-resource"},
		"a component's name":            {base, service("", "name: api"), Conditions{}, "neither add nor remove"},
		"the service's name":            {base, service("name: store", ""), Conditions{}, "its name changes"},
	} {
		change := classify(mustNormalize(t, test.from), mustNormalize(t, test.to), test.conditions)
		if change.Replace == "" && change.Action().String() != test.want || change.Replace != "" && (!strings.Contains(change.Replace, test.want) || test.want == "restart") {
			t.Errorf("%s: got %s %q, want %q", name, change.Action(), change.Replace, test.want)
		}
	}
}

// A variable restarts exactly the components whose own view of it changes, wherever it is written.
func TestVariablesRestartWhomTheyReach(t *testing.T) {
	values := rapid.SampledFrom([]string{"", "A: 1", "A: '1'", "A: 2"})
	rapid.Check(t, func(t *rapid.T) {
		var specs [2]app.Spec
		var seen [2][2]string
		for side := range specs {
			shared, own := values.Draw(t, "shared"), [2]string{values.Draw(t, "first"), values.Draw(t, "second")}
			text := fmt.Sprintf("name: shop\nresource: {memory: 1}\nconfiguration: {env: {%s}}\ncomponents:\n", shared)
			for _, i := range rapid.Permutation([]int{0, 1}).Draw(t, "order") {
				text += fmt.Sprintf("- {name: c%d, number_of_containers: 1, launch_command: run, configuration: {env: {%s}}}\n", i, own[i])
				seen[side][i] = strings.ReplaceAll(cmp.Or(own[i], shared), "'", "")
			}
			var err error
			if specs[side], err = normalize(text); err != nil {
				t.Fatal(err)
			}
		}
		change := classify(specs[0], specs[1], Conditions{})
		for i := range 2 {
			if restarts := change.Objects[fmt.Sprint("c", i)] == app.ActionRestart; restarts != (seen[0][i] != seen[1][i]) {
				t.Fatalf("c%d sees %q, then %q, and the change is %v", i, seen[0][i], seen[1][i], change)
			}
		}
	})
}
