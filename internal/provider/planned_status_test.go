package provider

import (
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
)

// openParts names the unknown parts of a status, and the unknown entries of its components.
func openParts(status tftypes.Value) (names []string) {
	for _, name := range []string{"components", "healthy", "master"} {
		if !attributesOf(status)[name].IsKnown() {
			names = append(names, name)
		}
	}
	for key, component := range attributesOf(attributesOf(status)["components"]) {
		if !component.IsKnown() {
			names = append(names, key)
		}
	}
	slices.Sort(names)
	return names
}

func TestWhatAPlanLeavesOpen(t *testing.T) {
	statusOf := func(state, b app.State) tftypes.Value {
		return statusValue(app.Status{State: state, Master: app.MasterOf[string]{ID: "b", State: app.MasterRunning}, Components: map[string]app.ComponentStatus{
			"b": {State: b}, "job": {State: app.StateCompleted},
		}})
	}
	healthy, failed := statusOf(app.StateDeployed, app.StateDeployed), statusOf(app.StateFailed, app.StateFailed)
	added := app.Effect{Status: app.KeepsStatus, Component: app.Present, IsController: true}
	hook, removed := added, added
	hook.Completes, removed.Component = true, app.Absent
	like := func(keys ...string) app.Effect { return app.Effect{Like: keys, IsController: true} }
	for name, test := range map[string]struct {
		saved  tftypes.Value
		key    string
		effect app.Effect
		noWait bool
		want   string
	}{
		"a hook that runs again":                      {healthy, "job", hook, false, ""},
		"a hook that runs for the first time":         {healthy, "a", hook, false, "a"},
		"a hook without a wait":                       {healthy, "job", hook, true, "healthy job master"},
		"a workload that cannot become the master":    {healthy, "c", added, false, "c"},
		"a workload that becomes the master":          {healthy, "a", added, false, "a master"},
		"a job that goes":                             {healthy, "job", removed, false, ""},
		"the last deployed workload goes":             {healthy, "b", removed, false, "healthy master"},
		"an object like one that is not listed":       {healthy, "c", like("rule"), false, ""},
		"an object like one that is listed":           {healthy, "c", like("b"), false, "c healthy master"},
		"an object whose peers differ":                {healthy, "c", like("b", "rule"), false, "components healthy master"},
		"an object without peers":                     {healthy, "c", like(), false, "components healthy master"},
		"a fix":                                       {failed, "b", added, false, "b healthy master"},
		"an unlisted object that a fix may give pods": {failed, "rule", like("rule"), false, "components healthy master"},
	} {
		planned := plannedStatus(test.saved, lifecycle.Plan{Effects: map[string]app.Effect{test.key: test.effect}, Finishes: !test.noWait})
		if got := strings.Join(openParts(planned), " "); got != test.want {
			t.Errorf("%s: unknown are %q, want %q", name, got, test.want)
		}
	}
}

func TestASavedMasterKeepsItsLayout(t *testing.T) {
	status := app.Status{State: app.StateDeployed, Master: app.MasterOf[string]{Diagnostics: "Available=True\nProgressing=True"}}
	if got := compactStatus(status, statusValue(status)).Master.Diagnostics; got != status.Master.Diagnostics {
		t.Errorf("a saved text became %q", got)
	}
	if got := compactStatus(status, unknown(statusType)).Master.Diagnostics; got != "Available=True Progressing=True" {
		t.Errorf("a new text is %q", got)
	}
}
