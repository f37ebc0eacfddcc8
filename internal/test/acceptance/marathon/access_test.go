package marathon

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func quotedPEM(kind string, der []byte) string {
	return tfcli.Quote(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
}

func TestBasicAuthenticationOverMutualTLS(t *testing.T) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	certificate, clients := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)), x509.NewCertPool()
	clients.AddCert(must(x509.ParseCertificate(certificate)))
	s := standIn(t, marathonstandin.Options{TLS: true, ClientCAs: clients, Username: "me", Password: "hunter2"})
	tls := fmt.Sprintf("tls = {\nca_certificate = %s\nclient_certificate = %s\nclient_key = %s\n}\n", tfcli.Quote(s.standin.CACertificate()),
		quotedPEM("CERTIFICATE", certificate), quotedPEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))))
	use := func(settings string) {
		s.connect(settings, s.direct)
		s.define(sleeper("web", ``))
	}
	use(tls + "username = \"me\"\npassword = \"hunter2\"")
	s.Apply()
	use("username = \"me\"\npassword = \"hunter2\"")
	s.PlanFails("certificate").ExpectNot("hunter2")
	use(tls + "username = \"me\"\npassword = \"wrong\"")
	s.ApplyFails("401", "credentials")
	expect(t, "resources in state", len(s.State()), 1)
}

func TestTokenAndServiceAccount(t *testing.T) {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	s := standIn(t, marathonstandin.Options{BasePath: "/service/marathon", Token: "fixed", ServiceAccounts: map[string]*rsa.PublicKey{"ci": &key.PublicKey}})
	s.connect(`token = "fixed"`, s.direct)
	s.define(sleeper("web", ``))
	s.Apply()

	s.connect(`service_account = { id = "ci", private_key = `+quotedPEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key))+` }`, s.direct)
	s.define(sleeper("web", ``))
	s.standin.ExpireTokens()
	s.ExpectEmptyPlan()
	expect(t, "logins", s.standin.Logins(), 1)
}

func TestSettingsComeFromTheEnvironmentOrAreAskedFor(t *testing.T) {
	s := standIn(t, marathonstandin.Options{Username: "me", Password: "hunter2"})
	s.provider = ""
	s.define(sleeper("web", ``))
	s.ApplyFails("MARATHON_URL", "endpoints")
	s.Setenv("MARATHON_URL", strings.Replace(s.direct, "://", "://me:hunter2@", 1))
	s.Apply()
	if resource := s.Resource(address); strings.Contains(string(resource.Attributes)+string(resource.Private), "hunter2") {
		t.Error("the password is in the state")
	}
}

func TestLeaderChangesDuringAWait(t *testing.T) {
	s := standIn(t, marathonstandin.Options{Nodes: 3})
	urls := s.standin.URLs()
	s.connect("", urls[0], urls[2], urls[1])
	s.configure(resource("app", sleeper("web", healthChecked), `wait = { stable_for = "3s" }`),
		"data \"appdeploy_cluster\" \"marathon\" {\nplatform = \"marathon\"\ndepends_on = ["+address+"]\n}")
	apply := s.StartApply()
	cluster.Eventually(t, "the create", func() bool { return len(s.standin.AppIDs()) == 1 })
	s.standin.SetLeaderless(true)
	s.standin.StopNode(0)
	s.standin.Failover()
	time.Sleep(time.Second)
	s.standin.SetLeaderless(false)
	apply.Wait().ExpectExit(0)

	leader := strings.TrimPrefix(urls[1], "http://")
	expect(t, "master", s.Resource(address).Status.Master.ID, leader)
	var cluster struct {
		Healthy         bool
		Version, Leader string
		Endpoints       []struct {
			Healthy bool
			Role    string
		}
	}
	if err := json.Unmarshal(s.Resource("data.appdeploy_cluster.marathon").Attributes, &cluster); err != nil {
		t.Fatal(err)
	}
	expect(t, "cluster", fmt.Sprint(cluster), "{true 1.8.244 "+leader+" [{false } {true standby} {true leader}]}")
}

func TestOnlyMarathonsOwnWordRemovesAnApp(t *testing.T) {
	for name, test := range map[string]struct {
		breakIt func(*site)
		words   string
	}{
		"no leader": {func(s *site) { s.standin.SetLeaderless(true) }, "leader"},
		"a proxy's 404": {func(s *site) {
			s.proxy.Break(faultproxy.Rule{Fault: faultproxy.ErrorPage, Times: faultproxy.Forever})
		}, "a web page"},
	} {
		t.Run(name, func(t *testing.T) {
			s := standIn(t, marathonstandin.Options{})
			s.define(sleeper("web", ``))
			s.Apply()
			test.breakIt(s)
			s.ApplyFails("out of reach", test.words)
			expect(t, "resources in state", len(s.State()), 1)
		})
	}
}

func TestAppsAreManagedWithoutTheRightToReadServerInfo(t *testing.T) {
	s := standIn(t, marathonstandin.Options{Version: marathonstandin.Version111})
	s.proxy.Break(faultproxy.Rule{Fault: faultproxy.Forbidden, Times: faultproxy.Forever, Match: func(r faultproxy.Request) bool { return r.Path == "/v2/info" }})
	s.define(sleeper("web", ``))
	s.Apply().ExpectWarning("version and settings could not be read")
	s.ExpectEmptyPlan()
}

func TestDataSourcesOnlyRead(t *testing.T) {
	s := standIn(t, marathonstandin.Options{Username: "me", ReadOnlyUsername: "viewer", Password: "hunter2"})
	for _, body := range []string{
		`{"id": "/shop/web", "cmd": "serve", "instances": 2, "labels": {"team": "a b"}}`,
		`{"id": "/shop/idle", "cmd": "serve", "instances": 0, "labels": {"team": "a b"}}`,
		`{"id": "/shop/broken", "cmd": "exit 9", "backoffSeconds": 600, "labels": {"team": "a b"}}`,
		`{"id": "/shop/other", "cmd": "serve"}`,
		`{"id": "/shopping", "cmd": "serve", "labels": {"team": "a b"}}`,
	} {
		s.standin.Do(http.MethodPost, "/v2/apps", body)
	}
	cluster.Eventually(t, "the apps to run and fail", func() bool {
		_, broken := s.standin.Do(http.MethodGet, "/v2/apps/shop/broken", "")
		return len(s.standin.TaskIDs("/shop/web")) == 2 && strings.Contains(broken, "lastTaskFailure")
	})
	s.connect("username = \"viewer\"\npassword = \"hunter2\"", s.direct)
	s.configure(`data "appdeploy_marathon_app" "one" {
		for_each = toset(["shop/web", "/shop/broken", "/missing", "/shop/web/tasks", "a b%2F?"])
		name     = each.key
	}
	data "appdeploy_apps" "team" {
		platform = "marathon"
		scope    = "/shop"
		labels   = { team = "a b" }
	}`)
	s.Apply()
	state := s.State()
	one := func(name string) tfcli.Resource {
		return state[fmt.Sprintf("data.appdeploy_marathon_app.one[%q]", name)]
	}
	web, broken := one("shop/web"), one("/shop/broken").Status
	expect(t, "instances", []string{web.Instances[0].ID, web.Instances[1].ID}, s.standin.TaskIDs("/shop/web"))
	expect(t, "instance", fmt.Sprint(web.Instances[0].State, web.Instances[0].Current, len(web.Instances[0].Ports)), "readytrue 1")
	expect(t, "broken", fmt.Sprint(broken.State, broken.Cause, broken.Expected(), *broken.LastFailure.Containers[0].ExitCode), "failederror1 9")
	for _, name := range []string{"/missing", "/shop/web/tasks", "a b%2F?"} {
		expect(t, name, one(name).Status.State, "undeployed")
	}
	team := state["data.appdeploy_apps.team"]
	expect(t, "fleet", []int{len(team.Apps), team.Counts["deployed"], team.Counts["failed"]}, []int{3, 2, 1})

	s.Apply()
	expect(t, "a second read", string(s.Resource(`data.appdeploy_marathon_app.one["shop/web"]`).Attributes), string(web.Attributes))
	expect(t, "writes", len(s.standin.Writes()), 0)
}

func TestFleetSharesItsReadsAndPolls(t *testing.T) {
	s := anyMarathon(t)
	s.configure(`resource "appdeploy_marathon_app" "fleet" {
		count      = 40
		definition = jsonencode({ id = "$G/a${count.index}", cmd = "sleep 600", cpus = 0.01, mem = 32 })
		wait       = { stable_for = "3s" }
	}`)
	took := s.Apply("-parallelism=40").Duration
	// Each app is checked and written, and may poll alone until the others start. Alone, all would poll 100 times a second.
	if requests, most := len(s.proxy.Requests()), 40*6+int(took.Seconds()*15); requests > most {
		t.Errorf("the apply sent %d requests in %s", requests, took)
	}
	s.outside(http.MethodPut, "/v2/apps$G/a17", `{"instances": 2}`)
	s.settle("a17")
	s.proxy.Reset()
	plan := s.Plan()
	plan.Expect("0 to add, 1 to change")
	plan.ExpectAction("appdeploy_marathon_app.fleet[17]", "scale")
	// The drifted app is read a second time, to see that its new release stays healthy.
	if requests := len(s.proxy.Requests()); requests > 6 {
		t.Errorf("the plan sent %d requests: %v", requests, s.proxy.Requests())
	}
}
