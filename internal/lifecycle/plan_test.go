package lifecycle_test

import (
	"maps"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/test/fakeplatform"
)

const (
	v1    = "{name: web, image: v1, count: 3}"
	v2    = "{name: web, image: v2, count: 3}"
	crash = "{name: web, image: crash, count: 3}"
)

func TestComparing(t *testing.T) {
	scenario(t, "a respelling or a setting writes nothing", func(p *pipeline) {
		p.apply(v1, "create web")
		p.config.Wait.MaxFailures = 9
		p.apply(`{"count": 3.0, "image": "v1", "name": "web"}`)
	})
	scenario(t, "a change shows its cost, and only harmless values", func(p *pipeline) {
		p.deploy("{name: web, count: 3, env: a, note: a}")
		p.config.Definition = "{name: web, count: 5, env: b}"
		want := map[string]string{"web:count": "3 -> 5", "web:env": "changed", "web:note": "removed"}
		if got := p.expectPlan("restart").LastChange.Fields; !maps.Equal(got, want) {
			p.t.Fatalf("got %v", got)
		}
	})
	scenario(t, "drift is named and repaired", func(p *pipeline) {
		both := v1 + "\n---\nname: db"
		p.deploy(both)
		p.server.Edit("web", "count", definition.Int(7))
		p.server.Remove("db")
		p.apply(both, "scale web", "update db")
		p.expectSaid("web:count (7 -> 3)", "db (deleted)")
	})
	scenario(t, "drift that goes away leaves the user's text", func(p *pipeline) {
		p.deploy(v1)
		p.server.Edit("web", "image", "other")
		p.expectPlan("restart")
		p.server.Edit("web", "image", "v1")
		if p.expectPlan(""); p.state.Definition != v1 {
			p.t.Fatalf("state has %s", p.state.Definition)
		}
	})
	scenario(t, "an ignored path is handed over and taken back", func(p *pipeline) {
		p.ignore("count", "api:count", "cuont")
		p.apply(v1, "create web")
		p.expectSaid("entry api:count matches nothing", "entry cuont matches nothing")
		p.server.Edit("web", "count", definition.Int(7))
		p.apply(v2, "restart web")
		p.expectField("web", "count", definition.Int(7))
		p.ignore()
		p.apply(v2, "scale web")
	})
	scenario(t, "stored data needs consent", func(p *pipeline) {
		p.deploy("[{name: db, disk: 1}, {name: web}]")
		p.applyFails("[{name: db, disk: 2}, {name: web}]", "db: its disk", "allow_data_loss")
		p.applyFails("name: web", "db: its disk")
		p.applyFails("[{name: db, disk: 1}, {name: web, queue: b}]", "db: its disk")
		if _, err := p.resource().Destroy(p.ctx, *p.state, ""); err != nil {
			p.t.Fatalf("%v", err)
		}
		p.expectWrites("delete web")
		p.deploy("[{name: db, disk: 1}, {name: web}]")
		p.config.AllowDataLoss = true
		p.apply("name: web", "delete db")
	})
	scenario(t, "two resources with one app are refused", func(p *pipeline) {
		p.deploy(v1)
		first, run := *p.state, p.resource()
		p.adopt("web")
		_, firstErr := run.PlanUpdate(p.ctx, first, p.config, lifecycle.Secrets{})
		_, secondErr := run.PlanUpdate(p.ctx, *p.state, p.config, lifecycle.Secrets{})
		if firstErr != nil || secondErr == nil || !strings.Contains(secondErr.Error(), "Two resources manage web") {
			p.t.Fatalf("got %v and %v", firstErr, secondErr)
		}
	})
}

func TestRefreshing(t *testing.T) {
	scenario(t, "a failed read keeps the app", func(p *pipeline) {
		p.deploy(v1)
		p.failOn("read")
		if p.applyFails(v1, "Unable to read web"); p.state == nil {
			p.t.Fatalf("the app left state")
		}
	})
	scenario(t, "an app missing from another cluster gets a warning", func(p *pipeline) {
		p.deploy(v1)
		p.server = fakeplatform.New(fakeplatform.Format{})
		p.server.Name = "other"
		p.expectPlan("create")
		p.expectSaid("deployed on fake, but the provider now uses other")
	})
	scenario(t, "a dead app is a warning unless redeploy is on", func(p *pipeline) {
		p.deploy(v1 + "\n---\nname: db")
		p.server.Edit("web", "down", true)
		p.server.Edit("db", "down", true)
		p.expectPlan("")
		p.expectSaid("db, web is failed (error)")
		p.config.Redeploy = true
		p.apply(p.config.Definition, "restart web", "restart db")
	})
}

func TestImporting(t *testing.T) {
	scenario(t, "the first triggers are a baseline", func(p *pipeline) {
		p.deploy(v1)
		p.adopt("web")
		p.config.Triggers = map[string]string{"a": "1"}
		p.apply(v1)
		p.config.Triggers = map[string]string{"a": "2"}
		p.apply(v1, "restart web")
	})
	scenario(t, "an unreadable job takes its first definition for the running one", func(p *pipeline) {
		p.server = fakeplatform.New(fakeplatform.Format{Opaque: true})
		p.apply(v1, "create web")
		p.adopt("job_1")
		p.apply("name: web # the sketch, as generated configuration spells it")
		p.apply(v1)
		p.apply(v2, "delete web", "create web")
		if p.expectSaid("job_1 will be replaced"); p.state.ID != "job_2" {
			p.t.Fatalf("the id is %s", p.state.ID)
		}
	})
}

func TestUnreadableStateIsRefused(t *testing.T) {
	resource := lifecycle.Resource{Memo: app.MemoFormatOf[struct{ Ports []int }](1)}
	for record, want := range map[string]string{
		`{"v":99}`: "upgrade the provider",
		`{"v":2,"state":"proven","memo":{},"memo_v":2}`:  "upgrade the provider",
		`{"v":2,"state":"proven","memo":{"Ports":"80"}}`: "the platform's part",
		`{"v":1,"memo":[]}`:                              "the platform's part",
		`{"v":2,"state":"splendid"}`:                     "no state of a release",
	} {
		if _, err := resource.DecodeRecord([]byte(record), lifecycle.Arguments{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", record, err)
		}
	}
}
