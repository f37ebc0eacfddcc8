package health

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

// masterOf picks one controller to speak for an app: that of the workload in most need of
// attention, and among equals that of the first key.
func masterOf(verdicts []verdict) app.Master {
	order := []app.State{app.StateFailed, app.StatePartial, app.StateDeploying, app.StateDeployed, app.StateStopped, app.StateCompleted}
	candidates := slices.DeleteFunc(slices.Clone(verdicts), func(v verdict) bool { return v.master.State == "" })
	if len(candidates) == 0 {
		return app.Master{State: app.MasterUnknown}
	}
	master := slices.MinFunc(candidates, func(a, b verdict) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.State()), slices.Index(order, b.State())), cmp.Compare(a.Key, b.Key))
	}).master
	// A failed master fails the whole app, which a failed Job beside a serving Deployment must not.
	if master.State == app.MasterFailed && slices.ContainsFunc(verdicts, func(v verdict) bool { return v.Serving > 0 }) {
		master.State = app.MasterRunning
	}
	return master
}

// master describes the workload's controller by what it has written on the workload.
func (w *workload) master() app.Master {
	master := app.Master{
		State: app.MasterRunning, PlatformState: w.platformState, ID: w.object.String(),
		Diagnostics: secrets.PlatformWords(describeConditions(w.conditions)), Attributes: map[string]string{},
	}
	if w.observedGeneration != nil {
		master.Attributes["generation"] = strconv.FormatInt(w.object.Meta.Generation, 10)
		master.Attributes["observed_generation"] = strconv.FormatInt(*w.observedGeneration, 10)
	}
	if w.revision != "" {
		master.Attributes["revision"] = w.revision
	}
	switch {
	case w.Phase == app.PhaseCompleted:
		master.State = app.MasterFinished
	case w.Phase == app.PhaseFailed:
		master.State = app.MasterFailed
	case w.Stale != "":
		master.State, master.PlatformState, master.Diagnostics = app.MasterStarting, "NotObserved", secrets.PlatformWords(w.Stale)
	}
	return master
}

// condition is the part that the conditions of all kinds share.
type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func findCondition(conditions []condition, kind, status string) (condition, bool) {
	i := slices.IndexFunc(conditions, func(c condition) bool { return c.Type == kind && c.Status == status })
	if i < 0 {
		return condition{}, false
	}
	return conditions[i], true
}

// describeConditions gives a line for each, in a fixed order: controllers reorder them freely.
func describeConditions(conditions []condition) string {
	lines := make([]string, len(conditions))
	for i, c := range conditions {
		lines[i] = c.Type + "=" + c.Status
		if c.Reason != "" {
			lines[i] += fmt.Sprintf(" (%s)", c.Reason)
		}
		if c.Message != "" {
			lines[i] += ": " + c.Message
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
