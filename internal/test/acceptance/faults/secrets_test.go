package faults

import (
	"archive/zip"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const marker = "marker5e1f09c2"

// leaks collects everything that Terraform and the provider print or save, to search it for secrets.
type leaks struct {
	t       *testing.T
	w       *tfcli.Workspace
	secrets []string
}

func watchForLeaks(t *testing.T, w *tfcli.Workspace, secrets ...string) leaks {
	w.Setenv("TF_LOG", "TRACE")
	w.Setenv("TF_LOG_PATH", filepath.Join(w.Dir, "trace.log"))
	return leaks{t, w, secrets}
}

func (l leaks) search(place, text string) {
	l.t.Helper()
	for _, secret := range l.secrets {
		// Inside a longer base64 text a secret has one of three spellings, by its offset.
		spellings := []string{secret}
		for offset := 0; offset < 3 && secret != ""; offset++ {
			whole := secret[offset:]
			spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
		}
		for _, spelling := range spellings {
			if at := strings.Index(text, spelling); spelling != "" && at >= 0 {
				l.t.Errorf("%s holds a secret: ...%s...", place, text[max(at-200, 0):min(at+100, len(text))])
			}
		}
	}
}

// after is printed, and searches the state too.
func (l leaks) after(result tfcli.Result) {
	l.t.Helper()
	l.printed(result)
	l.search("the state", l.w.Read("terraform.tfstate"))
	for address, saved := range l.w.State() {
		l.search("the private state of "+address, string(saved.Private))
	}
}

// printed searches a command's output, and the log.
func (l leaks) printed(result tfcli.Result) {
	l.t.Helper()
	l.search("the output", result.Stdout+result.Stderr)
	log := l.w.Read("trace.log")
	if !strings.Contains(log, "[TRACE]") {
		l.t.Fatal("nothing was traced")
	}
	l.search("the log", log)
}

// inPlan searches a saved plan, but for its copy of the configuration.
func (l leaks) inPlan(plan tfcli.Plan) {
	l.t.Helper()
	l.search("the plan's output", plan.Stdout+plan.Stderr)
	l.search("the plan's JSON", plan.JSON[:strings.Index(plan.JSON, `"configuration":`)])
	archive, err := zip.OpenReader(filepath.Join(l.w.Dir, tfcli.PlanFile))
	if err != nil {
		l.t.Fatal(err)
	}
	defer archive.Close()
	for _, name := range []string{"tfplan", "tfstate", "tfstate-prev"} {
		file, err := archive.Open(name)
		if err != nil {
			l.t.Fatal(err)
		}
		content, err := io.ReadAll(file)
		if err != nil {
			l.t.Fatal(err)
		}
		l.search("the saved plan's "+name, string(content))
	}
}

const passwordVariable = `variable "password" {
  type      = string
  ephemeral = true
  sensitive = true
}`

func TestSecretsReachThePlatformAndNothingElse(t *testing.T) {
	crossplatform.EachInFull(t, crossplatform.KindsAndEngines, func(t *testing.T, kind crossplatform.Kind) {
		s := crossplatform.New(t, kind)
		watch := watchForLeaks(t, s.Workspace, marker, s.Credential())
		declare := func(app crossplatform.App, version int, wait string) {
			app.Secret = "((secret.password))"
			s.Config(passwordVariable, s.Block("app", app, wait, "secrets_wo = { password = var.password }", fmt.Sprint("secrets_wo_version = ", version)))
		}
		awkward := "\"'\\\n: {x}"
		if kind == crossplatform.YARNJob {
			awkward = "" // the job has its secret in a command, which cannot carry these
		}
		receives := func(password string) crossplatform.Sighting {
			return s.Await("the secret to arrive", func(seen crossplatform.Sighting) bool {
				return seen.Secret == password && seen.Running == 1 && seen.Starts > 0
			})
		}

		missing := serving(1, "1")
		missing.Secret = "((secret.password))"
		s.Declare(missing)
		s.PlanFails("password")

		s.Setenv("TF_VAR_password", marker+"-one"+awkward)
		declare(serving(1, "1"), 1, crossplatform.QuickWait)
		watch.inPlan(s.Plan())
		watch.after(s.Apply(tfcli.PlanFile))
		running := receives(marker + "-one" + awkward)

		s.Setenv("TF_VAR_password", marker+"-two")
		s.Proxy.Reset()
		watch.after(s.ExpectEmptyPlan())
		s.ExpectUntouched(running)
		if kind != crossplatform.YARNJob { // the failing apply below is a replace that writes it
			declare(serving(1, "1"), 2, crossplatform.QuickWait)
			watch.after(s.Apply())
			receives(marker + "-two")
		}

		// The instances print the secret as they die.
		declare(crashing("2"), 2, crossplatform.FailingWait)
		watch.after(s.ApplyFails("failed"))
		watch.after(s.Refresh())
		watch.inPlan(s.Plan())
		watch.after(s.Destroy())
	})
}

// Mesos names the image that it could not pull.
func TestMarathonsEchoesAreScrubbed(t *testing.T) {
	t.Parallel()
	server := marathonstandin.New(t, marathonstandin.Options{Token: marker + "-token"})
	w := tfcli.New(t, tfcli.WithEnv("TF_VAR_password", marker))
	watch := watchForLeaks(t, w, marker)
	w.Config(passwordVariable, fmt.Sprintf(`provider "appdeploy" {
  marathon = { endpoints = [%q], token = "${var.password}-token" }
}
resource "appdeploy_marathon_app" "web" {
  definition         = jsonencode({ id = "/web", container = { docker = { image = "no-such-image:((secret.password))" } } })
  secrets_wo         = { password = var.password }
  secrets_wo_version = 1
  %s
}`, server.URL(), crossplatform.FailingWait))
	watch.after(w.ApplyFails("artifact_unavailable", "pull no-such-image:"))
	w.Write("readers.tf", `data "appdeploy_marathon_app" "web" { name = "/web" }
data "appdeploy_apps" "all" { platform = "marathon" }`)
	watch.after(w.Refresh())
	for _, address := range []string{"data.appdeploy_marathon_app.web", "data.appdeploy_apps.all"} {
		if read := string(w.Resource(address).Attributes); !strings.Contains(read, "artifact_unavailable") {
			t.Errorf("%s gives no cause: %s", address, read)
		}
	}
}

// A definition marked sensitive is in state, but in nothing that is printed: not as drift, and not in last_change.
func TestASensitiveDefinitionIsNotPrinted(t *testing.T) {
	t.Parallel()
	server := marathonstandin.New(t, marathonstandin.Options{})
	w := tfcli.New(t, tfcli.WithEnv("MARATHON_URL", server.URL()))
	watch := watchForLeaks(t, w, marker)
	declare := func(command, password, wait string) {
		w.Write("web.json", fmt.Sprintf(`{"id": "/web", "cmd": %q, "env": {"PASSWORD": %s}}`, command, password))
		w.Config(`resource "appdeploy_marathon_app" "web" {`, `definition = sensitive(file("web.json"))`, wait, "}")
	}
	declare("serve", `["`+marker+`"]`, "")
	watch.printed(w.PlanFails("env.PASSWORD"))
	declare("serve", `"`+marker+`-one"`, crossplatform.QuickWait)
	watch.printed(w.Apply())
	server.Do(http.MethodPut, "/v2/apps/web", `{"env": {"PASSWORD": "`+marker+`-two"}}`)
	declare("exit 1", `"`+marker+`-three"`, crossplatform.FailingWait)
	watch.printed(w.ApplyFails("failed (error)").ExpectWarning("env.PASSWORD"))
}

// The server refuses them all, so one does for all three platforms.
func TestRefusedCredentialsAreNotPrinted(t *testing.T) {
	t.Parallel()
	server := marathonstandin.New(t, marathonstandin.Options{TLS: true, Username: "me", Password: "another"})
	w := tfcli.New(t)
	watch := watchForLeaks(t, w, marker)
	brokenKey := tfcli.Quote("-----BEGIN PRIVATE KEY-----\n" + marker + "\n-----END PRIVATE KEY-----\n")
	fill := strings.NewReplacer("URL", tfcli.Quote(server.URL()), "SECRET", tfcli.Quote(marker), "KEY", brokenKey,
		"SIGNED", tfcli.Quote(strings.Replace(server.URL(), "://", "://me:"+marker+"@", 1)), "TLS", "tls = { insecure = true }")
	ways := [][2]string{
		{"kubernetes", `host = URL, insecure = true, token = SECRET`},
		{"kubernetes", `host = URL, client_certificate = KEY, client_key = KEY`},
		{"marathon", `endpoints = [URL], TLS, username = "me", password = SECRET`},
		{"marathon", `endpoints = [URL], TLS, token = SECRET`},
		{"marathon", `endpoints = [SIGNED], TLS`},
		{"marathon", `endpoints = [URL], service_account = { id = "ci", private_key = KEY }`},
		{"marathon", `endpoints = [URL], tls = { client_certificate = KEY, client_key = KEY }`},
		{"yarn", `endpoints = [URL], TLS, user = "me", password = SECRET`},
	}
	for i, way := range ways {
		// Terraform quotes the line that an error points at, which is never the one with the settings.
		w.Write(fmt.Sprint(i, ".tf"), fmt.Sprintf(`provider "appdeploy" {
  alias = "way%[1]d"
  %[2]s = { %[3]s }
}
data "appdeploy_%[2]s_app" "way%[1]d" {
  provider = appdeploy.way%[1]d
  name     = "web"
}`, i, way[0], fill.Replace(way[1])))
	}
	result := w.PlanFails()
	if len(result.Errors()) != len(ways) {
		t.Errorf("want %d errors: %s", len(ways), result)
	}
	watch.printed(result)
}

func TestAnExpiredTokenIsRenewedInMidWait(t *testing.T) {
	t.Parallel()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	keyPEM := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	server := marathonstandin.New(t, marathonstandin.Options{
		BasePath: "/service/marathon", ServiceAccounts: map[string]*rsa.PublicKey{"ci": &key.PublicKey},
	})
	server.Script("/web", "never-starts")
	w := tfcli.New(t)
	watch := watchForLeaks(t, w, strings.Split(keyPEM, "\n")[5])
	w.Config(fmt.Sprintf(`provider "appdeploy" {
  marathon = { endpoints = [%q], service_account = { id = "ci", private_key = %s, login_url = %q } }
}
resource "appdeploy_marathon_app" "web" {
  definition = jsonencode({ id = "/web", cmd = "serve" })
  %s
}`, server.URL(), tfcli.Quote(keyPEM), server.LoginURL(), crossplatform.QuickWait))

	apply := w.StartApply()
	cluster.Eventually(t, "the task to be launched", func() bool { return server.Launches("/web") > 0 })
	logins := server.Logins()
	server.ExpireTokens()
	server.Script("/web", "")
	watch.after(apply.Wait().ExpectExit(0))
	if server.Logins() != logins+1 {
		t.Errorf("%d logins before the token expired, and %d after", logins, server.Logins())
	}
}

func TestCredentialsStayWithTheCluster(t *testing.T) {
	crossplatform.Each(t, crossplatform.Platforms, func(t *testing.T, kind crossplatform.Kind) {
		s := crossplatform.New(t, kind)
		cluster := s.Proxy
		settings := s.Read("provider.tf")
		// The other host has a certificate that the provider trusts, and differs from the cluster only in its port.
		s.MoveProxy()
		elsewhere := s.Proxy
		s.Write("provider.tf", settings)
		s.Config(s.DataSource(serving(1, "1")))
		cluster.Break(faultproxy.Rule{Fault: faultproxy.Redirect, Times: faultproxy.Forever, Location: elsewhere.URL()})
		s.Run("plan")
		if len(cluster.Broken()) == 0 {
			t.Fatal("nothing was redirected")
		}
		for _, request := range elsewhere.Requests() {
			if request.Authorized {
				t.Errorf("credentials followed a redirect: %s", request)
			}
		}
	})
}

func TestTLSIsVerifiedUnlessSwitchedOff(t *testing.T) {
	t.Parallel()
	// The handshake comes before any platform's API, so one server does for all three.
	server := marathonstandin.New(t, marathonstandin.Options{TLS: true})
	for platform, settings := range map[string]string{
		"kubernetes": `{ host = %q, token = "t", insecure = %s }`,
		"marathon":   `{ endpoints = [%q], tls = { insecure = %s } }`,
		"yarn":       `{ endpoints = [%q], user = "u", tls = { insecure = %s } }`,
	} {
		w := tfcli.New(t)
		configure := func(insecure string) {
			w.Config(fmt.Sprintf("provider \"appdeploy\" {\n%s = "+settings+"\n}", platform, server.URL(), insecure),
				fmt.Sprintf(`data "appdeploy_%s_app" "web" { name = "web" }`, platform))
		}
		reached := len(server.Requests())
		configure("null")
		w.PlanFails("certificate")
		if len(server.Requests()) != reached {
			t.Errorf("%s talked to a server that nobody vouches for", platform)
		}
		configure("true")
		plan := w.Start("plan")
		cluster.Eventually(t, platform+" to get through", func() bool { return len(server.Requests()) > reached })
		plan.Kill()
	}
}
