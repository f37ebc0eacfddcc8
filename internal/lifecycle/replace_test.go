package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/secrets"
)

// replace plays both halves of a Terraform replace in one process. The delete gets no private state.
func (p *pipeline) replace(text string) error {
	p.t.Helper()
	resource, prior := p.resource(), *p.state
	prior.Record, _ = resource.DecodeRecord(nil, prior.Arguments)
	if _, err := resource.Destroy(p.ctx, prior, ""); err != nil {
		p.t.Fatalf("destroy: %v", err)
	}
	p.config.Definition, p.said = text, ""
	return p.save(resource.Create(p.ctx, lifecycle.Request{Wanted: p.config, Secrets: lifecycle.Secrets{Values: p.secrets}, Timeout: time.Minute}))
}

func (p *pipeline) replaceFails(text string, words ...string) {
	p.t.Helper()
	if p.replace(text) == nil {
		p.t.Fatalf("the replace was green")
	}
	p.expectSaid(words...)
}

func TestAReplaceThatIsRefusedPutsTheOldAppBack(t *testing.T) {
	scenario(t, "with the secret that it had", func(p *pipeline) {
		const text = "{name: web, image: v1, env: {PASSWORD: ((secret.db))}}"
		p.secrets = secrets.Values{"db": "the old password"}
		p.deploy(text)
		p.secrets = secrets.Values{"db": "another value"}
		p.replaceFails(strings.Replace(text, "v1", "refused", 1), "put back with its old definition: the app is deployed", "tainted")
		p.expectField("web", "env", definition.Object{"PASSWORD": "the old password"})
		p.apply(text, "delete web", "create web")
	})
	scenario(t, "over a part of its successor, and runs no job again", func(p *pipeline) {
		p.deploy("[{name: a, image: v1}, {name: job, job: true, wave: 1}, {name: b, image: v1, wave: 1}, {name: db, disk: 1}]")
		p.replaceFails("[{name: a, image: v2}, {name: new}, {name: b, image: refused, wave: 1}, {name: db, disk: 1}]", "put back with")
		p.expectField("a", "image", "v1")
		p.expectField("b", "image", "v1")
		p.expectField("db", "disk", definition.Int(1))
		p.expectField("new", "name", nil)
		p.expectField("job", "name", nil)
	})
	scenario(t, "but not one that was down", func(p *pipeline) {
		p.deploy("{name: web, image: v1}")
		p.server.Edit("web", "down", true)
		p.replaceFails("{name: web, image: refused}", "was not put back")
		p.expectWrites("delete web")
	})
	scenario(t, "nor after a failed rollout", func(p *pipeline) {
		p.deploy("{name: web, image: v1}")
		p.replaceFails("{name: web, image: crash}", "tainted")
		p.expectField("web", "image", "crash")
	})
	scenario(t, "and says so if that fails", func(p *pipeline) {
		p.deploy("{name: web, image: v1}")
		p.failOn("write web")
		p.replaceFails("{name: web, image: v2}", "had already deleted the old app, and putting it back failed too")
	})
}

func TestAReplaceOfStoredData(t *testing.T) {
	const before, after = "{name: db, disk: 1, queue: a}", "{name: db, disk: 1, queue: b}"
	scenario(t, "goes through in the apply that sets allow_data_loss", func(p *pipeline) {
		p.deploy(before)
		p.config.AllowDataLoss = true
		if err := p.replace(after); err != nil {
			p.t.Fatalf("%v", err)
		}
		p.expectWrites("delete db", "create db")
	})
	scenario(t, "deletes nothing without it", func(p *pipeline) {
		p.deploy(before)
		p.replaceFails(after, "has deleted nothing")
		p.expectWrites()
	})
}
