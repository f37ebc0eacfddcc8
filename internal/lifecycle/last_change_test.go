package lifecycle_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/test/fakeplatform"
)

func TestWhichValuesAPlanShows(t *testing.T) {
	long := strings.Repeat("a", 200)
	for name, test := range map[string]struct{ from, to, path, plain, shown string }{
		"a number":              {"port: 1", "port: 2", "port", "1 -> 2", "1 -> 2"},
		"a new boolean":         {"", "debug: true", "debug", "added: true", "added: true"},
		"a removed image":       {"image: v1", "", "image", "removed: v1", "removed: v1"},
		"a variable":            {"env: {MODE: production}", "env: {MODE: staging}", "env.MODE", "changed", "production -> staging"},
		"several lines":         {`note: "a\nb"`, `note: "a\nc"`, "note", "changed", `a\nb -> a\nc`},
		"a long text":           {"note: " + long + "x" + long, "note: " + long + "y", "note", "changed", "..." + long[:20] + "x" + long[:59] + "... -> ..." + long[:20] + "y"},
		"a list":                {"args: [a]", "args: [a, b]", "args", "changed", `["a"] -> ["a","b"]`},
		"a secret path":         {"password: a", "password: b", "password", "changed", "changed"},
		"a short token":         {"env: {API_TOKEN: a}", "env: {API_TOKEN: b}", "env.API_TOKEN", "changed", "changed"},
		"a number as password":  {"db_password: 1234", "db_password: 5678", "db_password", "changed", "changed"},
		"a token in a new item": {"env: []", "env: [{name: TOKEN, value: a}]", "env", "changed", `[] -> [{"name":"TOKEN","value":"(secret)"}]`},
		"a password in a URL":   {"url: 'db://u:hunter2@a'", "url: 'db://u:hunter2@b'", "url", "changed", "db://u:(password)@a -> db://u:(password)@b"},
		"only that password":    {"url: 'db://u:hunter2@a'", "url: 'db://u:hunter3@a'", "url", "changed", "changed"},
		"a copy of a secret":    {"password: hunter2, note: a", "password: hunter2, note: use hunter2", "note", "changed", "a -> use (password)"},
		"a placeholder":         {"note: a", "note: ((secret.db))", "note", "changed", "a -> ((secret.db))"},
	} {
		for showValues, want := range map[bool]string{false: test.plain, true: test.shown} {
			scenario(t, name, func(p *pipeline) {
				p.config.ShowValues, p.secrets = showValues, map[string]string{"db": "write-only"}
				p.deploy("{name: web, " + test.from + "}")
				p.config.Definition = "{name: web, " + test.to + "}"
				if plan, err := p.plan(); err != nil || plan.LastChange.Fields["web:"+test.path] != want {
					p.t.Fatalf("with show_values = %t: got %q (%v), want %q", showValues, plan.LastChange.Fields, err, want)
				}
			})
		}
	}
}

func TestReasons(t *testing.T) {
	scenario(t, "an added object and a trigger", func(p *pipeline) {
		p.deploy("[{name: web}, {name: job, job: true}]")
		p.config.Definition, p.config.Triggers = "[{name: web}, {name: job, job: true, note: a}, {name: new}]", map[string]string{"a": "1"}
		if got := p.expectPlan("restart").LastChange.Reasons; !maps.Equal(got, map[string]string{"web": "restart_triggers changed", "new": "added"}) {
			p.t.Fatalf("got %q", got)
		}
	})
}

func TestDriftKeepsTheSpellingOfAPrintedDefinition(t *testing.T) {
	scenario(t, "a value and a deleted object", func(p *pipeline) {
		p.config.Printed = true
		p.deploy(`[{"name": "web", "image": "v1"}, {"name": "db"}, {"name": "cache"}]`)
		p.server.Edit("web", "image", "v2")
		p.server.Remove("db")
		// The normal form would add each count.
		if p.expectPlan("restart"); p.state.Definition != `[{"image":"v2","name":"web"},{"name":"cache"}]` {
			p.t.Fatalf("state has %s", p.state.Definition)
		}
		p.expectSaid("Drift: db, web was changed")
	})
}

func TestPrivateStateKeepsALargeDefinitionSmall(t *testing.T) {
	resource := lifecycle.Resource{Format: fakeplatform.Format{}}
	arguments := lifecycle.Arguments{Definition: "name: drifted"}
	record, _ := resource.DecodeRecord(nil, lifecycle.Arguments{Definition: "name: good\n" + strings.Repeat("# padding\n", 10_000)})
	record.Applied, record.Running = record.Applied+"# applied", record.Applied+"# running"
	data, err := resource.EncodeRecord(lifecycle.State{Arguments: arguments, Record: record})
	if err != nil || len(data) > 3000 || !json.Valid(data) {
		t.Fatalf("300 KB of definitions took %d bytes (%v)", len(data), err)
	}
	decoded, err := resource.DecodeRecord(data, arguments)
	again, _ := resource.EncodeRecord(lifecycle.State{Arguments: arguments, Record: decoded})
	if err != nil || decoded.Applied != record.Applied || decoded.Running != record.Running || string(again) != string(data) {
		t.Fatalf("the record did not survive (%v)", err)
	}
}
