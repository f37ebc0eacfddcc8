package lifecycle_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
	"terraform-provider-appdeploy/internal/test/fakeplatform"
)

func release(migration, image string) string {
	return fmt.Sprintf("[{name: web, image: %s, wave: 1}, {name: migrate, job: true, image: %s}]", image, migration)
}

func TestGreenMeansRunning(t *testing.T) {
	scenario(t, "a failed create stays in state", func(p *pipeline) {
		p.applyFails(crash, "Rollout of web failed (error)", "0 of 3", "exited with 1", "terraform untaint")
		p.expectPlan("wait")
	})
	scenario(t, "a create that wrote nothing leaves no state", func(p *pipeline) {
		p.server.Edit(`a"${b}`, "image", "theirs")
		p.applyFails(`name: a"${b}`, "already exists", `id = "a\"$${b}"`, "create_before_destroy")
		if p.expectWrites(); p.state != nil {
			p.t.Fatalf("someone else's app is in state")
		}
	})
	scenario(t, "a rerun is not green until the fix", func(p *pipeline) {
		p.deploy(v1)
		p.applyFails(crash)
		p.expectWrites("restart web")
		p.expectPlan("wait")
		p.applyFails(crash, "failed (error)")
		p.apply(v2, "restart web")
	})
	scenario(t, "a killed apply owes a wait only while the app is unwell", func(p *pipeline) {
		p.deploy(v1)
		p.killedApply(crash)
		p.expectPlan("wait")
		p.killedApply(v2)
		p.expectPlan("")
	})
	scenario(t, "an interrupted restart is saved, and not made twice", func(p *pipeline) {
		p.deploy(v1)
		p.config.Triggers = map[string]string{"a": "1"}
		whole := p.ctx
		ctx, interrupt := context.WithCancel(whole)
		p.ctx = ctx
		time.AfterFunc(time.Second, interrupt)
		p.applyFails(v1, "interrupted")
		p.ctx = whole
		p.apply(v1, "restart web")
	})
	scenario(t, "without a wait nothing is owed", func(p *pipeline) {
		p.config.Wait.Enabled = false
		p.apply(release("crash", "crash"), "create migrate", "create web")
	})
	scenario(t, "work that became costlier is refused", func(p *pipeline) {
		p.deploy(v1)
		p.config.Definition = "{name: web, image: v1, count: 4}"
		plan := p.expectPlan("scale")
		p.server.Edit("web", "image", "theirs")
		_ = p.carryOut(plan)
		p.expectSaid(`web now needs "restart", and the plan said "scale"`, "web:image (v1 -> theirs)")
		p.expectWrites()
		p.expectPlan("restart")
	})
}

func TestWaves(t *testing.T) {
	scenario(t, "a failed wave stops the later ones", func(p *pipeline) {
		p.apply(release("m1", "v1"), "create migrate", "create web")
		p.applyFails(release("crash", "v2"), "Later waves were not written")
		p.expectWrites("restart migrate")
		p.applyFails(release("crash", "v2"))
		p.expectWrites()
		p.apply(release("m2", "v2"), "restart migrate", "restart web")
		p.state.Record.Destroying = true
		_, _ = p.resource().Destroy(p.ctx, *p.state, "retired")
		p.expectWrites("delete web retired", "delete migrate retired")
	})
	scenario(t, "what left is deleted only after success", func(p *pipeline) {
		p.deploy("name: old")
		p.applyFails(crash)
		p.expectWrites("update web")
		p.failOn("delete old")
		p.applyFails(v1, "The new revision runs")
		p.expectWrites("restart web")
		p.failOn("")
		p.apply(v1, "delete old")
	})
	scenario(t, "a restart that was not written is still owed", func(p *pipeline) {
		p.deploy(release("m1", "v1"))
		p.config.Triggers = map[string]string{"a": "1"}
		p.failOn("write web")
		p.applyFails(release("m2", "v1"), "cannot write web")
		p.failOn("")
		p.apply(release("m2", "v1"), "restart migrate", "restart web")
	})
}

func TestRollback(t *testing.T) {
	scenario(t, "two bad releases go back to the last good one", func(p *pipeline) {
		p.deploy(v1)
		p.applyFails(crash)
		p.config.Rollback = true
		p.applyFails("{name: web, image: missing}", "artifact_unavailable", "Rolled back", "the app is deployed")
		p.expectField("web", "image", "v1")
		p.expectPlan("restart")
		p.server.Writes()
		p.apply(v1)
	})
	scenario(t, "no job runs again, and new data stays", func(p *pipeline) {
		p.config.Rollback = true
		p.deploy(release("m1", "v1"))
		p.applyFails(release("m2", "crash")+"\n---\n[{name: db, disk: 1}, {name: extra}]", "Rolled back")
		p.expectWrites("restart migrate", "update db", "update extra", "restart web", "restart web", "delete extra rollback after a failed update")
	})
	scenario(t, "a disk that was made anew stays, and the rest goes back", func(p *pipeline) {
		p.config.Rollback, p.config.AllowDataLoss = true, true
		p.deploy("{name: web, image: v1, disk: 2}")
		p.applyFails("{name: web, image: crash, disk: 1}", "Rolled back", "web:disk")
		p.expectWrites("recreate web", "restart web")
	})
	scenario(t, "a rotated secret goes back too", func(p *pipeline) {
		p.config.Rollback, p.secrets = true, secrets.Values{"db": marker}
		p.deploy(withSecret)
		p.secrets, p.config.SecretsVersion = secrets.Values{"db": "next"}, "2"
		p.applyFails(strings.Replace(withSecret, "v1", "crash", 1), "Rolled back")
		p.expectField("web", "url", "db://"+marker+"@host")
		p.expectNoLeak()
	})
	scenario(t, "the plan warns where it is not possible", func(p *pipeline) {
		p.config.Rollback = true
		p.applyFails(crash)
		p.applyFails("{name: web, image: missing}", "cannot be rolled back", "It was not rolled back: no release")
	})
}

// Whatever happens in between, one sound apply brings the platform to the
// configuration, a green apply means a healthy app, and nothing is orphaned.
func TestAnyHistoryConverges(t *testing.T) {
	keys := []string{"a", "b", "c"}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			p := newPipeline(t.Context(), t, fakeplatform.Format{})
			draw := func(images ...string) (string, map[string]string) {
				var documents []string
				chosen := map[string]string{}
				for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom(keys), 1, 3, rapid.ID).Draw(t, "keys") {
					chosen[key] = rapid.SampledFrom(images).Draw(t, "image")
					documents = append(documents, fmt.Sprintf("{name: %s, image: %s, wave: %d}", key, chosen[key], rapid.IntRange(0, 1).Draw(t, "wave")))
				}
				return strings.Join(documents, "\n---\n"), chosen
			}
			for range rapid.IntRange(1, 6).Draw(t, "applies") {
				key := rapid.SampledFrom(keys).Draw(t, "victim")
				switch meddling := rapid.SampledFrom([]string{"", "edit", "remove", "write ", "delete "}).Draw(t, "meddling"); {
				case meddling == "edit" && p.server.Field(key, "name") != nil:
					p.server.Edit(key, "image", "theirs")
				case meddling == "remove":
					p.server.Remove(key)
				default:
					p.failOn(meddling + key)
				}
				p.config.Rollback = rapid.Bool().Draw(t, "rollback")
				text, _ := draw("v1", "v2", "crash")
				if p.try(text) == nil && strings.Contains(text, "crash") {
					t.Fatalf("green over a crash loop: %s", text)
				}
				p.failOn("")
			}
			text, images := draw("v1", "v2")
			p.deploy(text)
			p.expectPlan("")
			for _, key := range keys {
				var want definition.Node
				if images[key] != "" {
					want = images[key]
				}
				p.expectField(key, "image", want)
			}
		})
	})
}
