package app_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

func running(key string, ready, expected int, problems ...app.Problem) app.Component {
	return app.Component{Key: key, Expected: &expected, Ready: ready, Serving: ready, Problems: problems}
}

func of(components ...app.Component) app.Facts {
	return app.Facts{Components: components}
}

func TestStatusOf(t *testing.T) {
	crash := app.Problem{Severity: app.Failing, Cause: app.CauseError, Summary: "exited with 1"}
	memory := app.Problem{Severity: app.Failing, Cause: app.CauseOutOfMemory}
	evicted := app.Problem{Severity: app.Failing, Cause: app.CauseEvicted}
	blocked := app.Problem{Severity: app.Blocked, Cause: app.CauseUnschedulable}
	done := app.Component{Key: "job", Phase: app.PhaseCompleted, Expected: new(1), Ready: 1}
	suspended := app.Component{Key: "cron", Phase: app.PhaseStopped, Expected: new(0)}
	for name, test := range map[string]struct {
		facts app.Facts
		want  string
	}{
		"all ready":                    {of(running("a", 2, 2)), "deployed  2/2 pending 0"},
		"zero of zero":                 {of(running("a", 0, 0)), "deployed  0/0 pending 0"},
		"no workload":                  {of(), "deployed  0/0 pending 0"},
		"on its way":                   {of(running("a", 1, 2, app.Problem{Cause: app.CauseHealthCheckFailed})), "deploying  1/2 pending 1"},
		"an outdated instance":         {of(app.Component{Expected: new(1), Ready: 1, Outdated: 1}), "deploying  1/1 pending 0"},
		"not seen by the platform yet": {of(app.Component{Expected: new(1), Ready: 1, Stale: "x"}), "deploying  1/1 pending 0"},
		"a surplus hides no lack":      {of(running("a", 3, 1), running("b", 0, 2)), "deploying  3/3 pending 2"},
		"nothing serves":               {of(running("a", 0, 2, crash)), "failed error 0/2 pending 2"},
		"another component serves":     {of(running("a", 0, 1, blocked), running("b", 1, 1)), "partial unschedulable 1/2 pending 1"},
		"the old revision serves":      {of(app.Component{Expected: new(1), Outdated: 1, Serving: 1, Problems: []app.Problem{crash}}), "partial error 0/1 pending 1"},
		"memory outranks an error":     {of(running("a", 0, 1, app.Problem{Severity: app.Final, Cause: app.CauseError}, memory)), "failed out_of_memory 0/1 pending 1"},
		"eviction outranks memory":     {of(running("a", 0, 1, memory, evicted, blocked)), "failed evicted 0/1 pending 1"},
		"a finished job":               {of(done), "completed  1/1 pending 0"},
		"a job beside a service":       {of(done, suspended, running("a", 1, 1)), "deployed  2/2 pending 0"},
		"suspended":                    {of(suspended), "stopped  0/0 pending 0"},
		"an unready custom resource":   {of(running("a", 1, 1), app.Component{Key: "c", Auxiliary: true, Progressing: "x"}), "deploying  1/1 pending 0"},
		"killed, with no instance":     {app.Facts{Master: app.Master{State: app.MasterKilled}, Components: []app.Component{running("a", 0, 3)}}, "failed killed 0/3 pending 3"},
		"missing":                      {app.Facts{Phase: app.PhaseMissing}, "undeployed  0/? pending ?"},
		"an unknown count":             {of(app.Component{Ready: 1}), "deployed  1/? pending ?"},
	} {
		t.Run(name, func(t *testing.T) {
			status := app.StatusOf(test.facts, secrets.Redactor{Logs: true})
			count := func(value *int) string {
				if value == nil {
					return "?"
				}
				return fmt.Sprint(*value)
			}
			got := fmt.Sprintf("%s %s %d/%s pending %s", status.State, status.Cause, status.Ready, count(status.Expected), count(status.Pending))
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if (status.Diagnostics == "") != status.State.Healthy() {
				t.Errorf("%s has diagnostics %q", status.State, status.Diagnostics)
			}
		})
	}
}

func TestDiagnosticsKeepTheEndOfALongLog(t *testing.T) {
	problem := app.Problem{Severity: app.Failing, Summary: "exited with 3", Output: secrets.LogLines(strings.Repeat("noise\n", 9000) + "\x1b[31mlast words\x1b[0m\r\n")}
	got := app.StatusOf(of(running("web", 0, 1, problem)), secrets.Redactor{Logs: true}).Diagnostics
	if !strings.Contains(got, "web: exited with 3") || !strings.HasSuffix(got, "\nlast words") {
		t.Errorf("got %q", got)
	}
}

func TestDiagnosticsAreBoundedAndPrintable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))+"é\u009b", rapid.IntRange(1, 500).Draw(t, "times"))
		var facts app.Facts
		for i := range rapid.IntRange(1, 8).Draw(t, "components") {
			text := fmt.Sprint(i, words)
			facts.Components = append(facts.Components, running(fmt.Sprint(i), 0, 1, app.Problem{Severity: app.Final, Summary: text, Detail: secrets.PlatformWords(text + "d"), Output: secrets.AppWords("o" + text)}))
		}
		got := app.StatusOf(facts, secrets.Redactor{Logs: true}).Diagnostics
		if len(got) > app.MaxTextBytes || !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Fatalf("%d bytes: %q", len(got), got)
		}
	})
}
