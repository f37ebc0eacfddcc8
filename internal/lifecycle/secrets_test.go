package lifecycle_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/secrets"
)

const (
	marker     = "s3cr3t-m4rk3r"
	withSecret = "{name: web, image: v1, url: 'db://((secret.db))@host'}"
)

func (p *pipeline) expectNoLeak() {
	p.t.Helper()
	everything := fmt.Sprintf("%s %+v %+v", p.said, p.state, p.state.Status.LastFailure)
	if strings.Contains(everything, "m4rk3r") || strings.Contains(everything, base64.StdEncoding.EncodeToString([]byte(marker))) {
		p.t.Fatalf("the secret is in: %s", everything)
	}
}

func TestSecrets(t *testing.T) {
	scenario(t, "they reach the platform, again when the version rises", func(p *pipeline) {
		p.applyFails(withSecret, "Missing secret", "((secret.db))")
		p.secrets = secrets.Values{"db": "\"a\"\n" + marker}
		p.apply(withSecret, "create web")
		p.expectField("web", "url", "db://\"a\"\n"+marker+"@host")
		p.expectNoLeak()
		p.secrets["db"] = "next"
		p.apply(withSecret)
		p.config.SecretsVersion = "2"
		p.apply(withSecret, "restart web")
		p.expectField("web", "url", "db://next@host")
	})
	scenario(t, "an app that prints them leaks nothing", func(p *pipeline) {
		p.secrets = secrets.Values{"db": "line one\n" + marker}
		p.applyFails(strings.Replace(withSecret, "v1", "crash", 1), "db://((secret.db))@host")
		p.expectNoLeak()
		p.expectPlan("wait")
		p.expectNoLeak()
	})
	scenario(t, "a server that quotes them leaks nothing", func(p *pipeline) {
		p.secrets = secrets.Values{"db": marker}
		p.deploy(v1)
		p.server.Fault = func(operation string) error {
			if operation == "read" {
				return nil
			}
			return fmt.Errorf("bad values %s and %s", marker[1:], base64.StdEncoding.EncodeToString([]byte(marker)))
		}
		p.applyFails(withSecret, "bad values ((secret.db)) and ((secret.db))")
		p.expectNoLeak()
	})
	scenario(t, "nor one that escapes them", func(p *pipeline) {
		p.secrets = secrets.Values{"db": `a & "b"`}
		p.deploy(v1)
		p.server.Fault = func(operation string) error {
			if operation == "read" {
				return nil
			}
			return errors.New(`bad values a \u0026 \"b\", a \\u0026 \\\"b\\\" and a%20&%20%22b%22`)
		}
		p.applyFails(withSecret, "bad values ((secret.db)), ((secret.db)) and ((secret.db))")
	})
	scenario(t, "drift around them is seen, and kept out of state", func(p *pipeline) {
		p.secrets = secrets.Values{"db": marker}
		p.deploy(withSecret)
		p.server.Edit("web", "url", "db://"+marker+"@other")
		p.server.Edit("web", "copy", marker)
		p.expectPlan("restart")
		p.expectNoLeak()
		p.apply(withSecret, "restart web")
	})
	scenario(t, "a written-out secret is never printed", func(p *pipeline) {
		p.applyFails("{name: web, image: crash, password: "+marker+"}", `"password":"(web:password)"`)
		if p.expectPlan("wait"); strings.Contains(p.said+p.state.Status.Diagnostics, marker) {
			p.t.Fatalf("printed: %s", p.said)
		}
	})
	scenario(t, "an import agrees with the file that writes them out", func(p *pipeline) {
		p.deploy("{name: web, password: " + marker + "}")
		p.adopt("web")
		p.apply(p.state.Definition)
		p.apply("{name: web, password: " + marker + "}")
		p.expectNoLeak()
		p.config.Triggers = map[string]string{"a": "1"}
		p.apply(p.config.Definition)
		p.config.Triggers = map[string]string{"a": "2"}
		p.apply(p.config.Definition, "restart web")
		p.expectField("web", "password", marker)
		p.apply("{name: web, password: other}", "restart web")
	})
	scenario(t, "the first ones after an import are a baseline", func(p *pipeline) {
		p.deploy("{name: web, image: v1, url: 'db://" + marker + "@host'}")
		p.adopt("web")
		p.secrets, p.config.SecretsVersion = secrets.Values{"db": marker}, "1"
		p.apply(withSecret)
		p.expectNoLeak()
		p.config.SecretsVersion = "2"
		p.apply(withSecret, "restart web")
	})
}
