package marathon

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestEachChangeCostsWhatThePlanSays(t *testing.T) {
	s := anyMarathon(t)
	s.define(sleeper("web", `instances: 2, ports: [0], env: {A: a, B: b}`))
	s.Apply()
	s.expectWrites("POST apps")
	created, first, port := s.Resource(address), s.tasks("web"), s.stored("web").PortDefinitions[0].Port
	expect(t, "status", fmt.Sprint(created.Status.State, created.Status.ReadyInstances, created.Status.Master.State), "deployed2running")
	expect(t, "endpoint", created.Endpoints[s.group+"/web"].Ports, []int{port})
	s.ExpectEmptyPlan("-refresh-only")

	_, pasted := s.call(http.MethodGet, "/v2/apps$G/web", "")
	for _, respelled := range []string{
		"# reordered\r\nenv: {B: b, A: a}\r\nid: $G//web/\r\ninstances: 2.0\r\ncmd: sleep 600\r\ncpus: 1e-2\r\nportDefinitions: [{protocol: TCP}]\r\nlabels: {}\r\n",
		string(pasted),
	} {
		s.define(respelled)
		s.ExpectEmptyPlan()
	}

	s.define(sleeper("web", `instances: 3, ports: [0], env: {A: a, B: b}`))
	expect(t, "fields", s.Plan().ExpectAction(address, "scale").After.LastChange.Fields, map[string]string{"instances": "2 -> 3"})
	s.Apply(tfcli.PlanFile)
	s.expectWrites("PUT apps$G/web")
	expect(t, "tasks kept by a scale", kept(first, s.tasks("web")), 2)

	s.define(sleeper("web", `instances: 3, ports: [0], env: {A: a}`))
	change := s.Plan().ExpectAction(address, "restart")
	expect(t, "endpoints unknown", change.Unknown("endpoints"), false)
	s.Apply(tfcli.PlanFile)
	s.expectWrites("PUT apps$G/web")
	expect(t, "tasks kept by a restart", kept(first, s.tasks("web")), 0)
	expect(t, "env", s.stored("web").Env, map[string]string{"A": "a"})
	expect(t, "service port", s.stored("web").PortDefinitions[0].Port, port)

	s.outside(http.MethodPut, "/v2/apps$G/web", `{"mem": 64}`)
	s.settle("web")
	s.Apply().ExpectWarning("mem")
	expect(t, "mem after drift", s.stored("web").Mem, 128)

	s.Destroy()
	status, _ := s.call(http.MethodGet, "/v2/apps$G/web", "")
	expect(t, "after destroy", status, http.StatusNotFound)
}

// The proxy in this test plays a plugin, which changes an app as Marathon stores it.
func TestWhatAPluginAddsIsToldOnceAndIsNoDrift(t *testing.T) {
	s := standIn(t, marathonstandin.Options{})
	upstream, err := url.Parse(s.proxy.URL())
	if err != nil {
		t.Fatal(err)
	}
	plugin := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(upstream)
		if r.In.Method == http.MethodPost {
			sent, _ := io.ReadAll(r.In.Body) // A body that is cut short fails the apply.
			stored := strings.Replace(string(sent), "{", `{"labels": {"added": "plugin"},`, 1)
			r.Out.Body, r.Out.ContentLength = io.NopCloser(strings.NewReader(stored)), int64(len(stored))
		}
	}})
	t.Cleanup(plugin.Close)
	s.connect("", plugin.URL)

	s.define(sleeper("web", ``), `wait = { stable_for = "1s" }`)
	s.Apply().ExpectWarning("differently", "labels")
	s.expectWrites("POST apps")
	s.Apply().Expect("No changes").ExpectNot("differently")
	s.expectWrites()
}

func TestUnchangedAppIsNeverWrittenToAServerThatRestartsOnEveryPut(t *testing.T) {
	s := standIn(t, marathonstandin.Options{Version: marathonstandin.Version015})
	configure := func(env string) {
		s.configure(
			resource("legacy", sleeper("legacy", `uris: [a.tgz, b.sh], constraints: [[az, GROUP_BY, "3"]], healthChecks: [{path: /health, intervalSeconds: 1}],
				container: {docker: {image: web, network: BRIDGE, portMappings: [{containerPort: 80}, {containerPort: 81}]}}`)),
			resource("modern", sleeper("modern", `networks: [{mode: container/bridge}], container: {docker: {image: web}, portMappings: [{containerPort: 80}]}`)),
			resource("plain", sleeper("plain", env)))
	}
	configure(`env: {A: a}`)
	s.Apply().ExpectNot("differently")
	configure(``)
	s.Apply().ExpectNot("differently")
	expect(t, "env removed by a merging server", len(s.stored("plain").Env), 0)

	s.proxy.Reset()
	tasks := func() string { return fmt.Sprint(s.tasks("legacy"), s.tasks("modern"), s.tasks("plain")) }
	before := tasks()
	for range 10 {
		s.Apply().Expect("No changes")
	}
	for _, version := range []marathonstandin.Version{marathonstandin.Version18, marathonstandin.Version111} {
		s.standin.SetVersion(version)
		s.Apply().Expect("No changes")
	}
	s.expectWrites()
	expect(t, "tasks", tasks(), before)
}

func TestImportRestartsNothing(t *testing.T) {
	s := anyMarathon(t)
	const original = `{"id": "$G/web", "cmd": "sleep 600", "cpus": 0.01, "instances": 2, "labels": {"team": "a"}}`
	s.outside(http.MethodPost, "/v2/apps", original)
	s.settle("web")
	before := s.tasks("web")

	s.define(original)
	s.ApplyFails("already exists", "import", s.group+"/web")

	s.configure("import {\nto = " + address + "\nid = \"$G/web\"\n}")
	s.Plan("-generate-config-out=generated.tf")
	for _, noise := range []string{"backoff", "version", "tasks", "portDefinitions", "networks", "Strategy"} {
		if generated := s.Read("generated.tf"); strings.Contains(strings.ReplaceAll(generated, "secrets_wo_version", ""), noise) {
			t.Errorf("the generated configuration holds %s:\n%s", noise, generated)
		}
	}
	s.Apply().Expect("1 imported, 0 added, 0 changed")
	s.Remove("generated.tf")
	s.define(original, "wait = null")
	s.ExpectEmptyPlan()
	s.expectWrites()
	expect(t, "tasks", s.tasks("web"), before)

	s.outside(http.MethodDelete, "/v2/apps$G/web", "")
	s.Plan().ExpectAction(address, "create")
}

func TestImportOfAGroupMatchesItsFile(t *testing.T) {
	s := anyMarathon(t)
	s.outside(http.MethodPost, "/v2/apps", `{"id": "$G/data/db", "cmd": "sleep 600", "cpus": 0.01, "ports": [0, 0]}`)
	s.outside(http.MethodPost, "/v2/apps", `{"id": "$G/web", "cmd": "sleep 600", "cpus": 0.01, "dependencies": ["$G/data/db"], "env": {"OLD": "a"}}`)
	s.settle("data/db")
	s.settle("web")
	db := s.tasks("data/db")
	group := func(web, dbNeeds string) string {
		return `{id: $G, apps: [{id: web, cmd: sleep 600, cpus: 0.01, dependencies: [data/db], ` + web + `}],
			groups: [{id: data, dependencies: [` + dbNeeds + `], apps: [{id: db, cmd: sleep 600, cpus: 0.01, ports: [0, 0]}]}]}`
	}
	s.configure(resource("app", group(`env: {OLD: a}`, ``), "wait = null"), "import {\nto = "+address+"\nid = \"$G\"\n}")
	s.Apply().Expect("1 imported, 0 added, 0 changed")
	s.expectWrites()

	s.define(group(``, `../web`))
	s.PlanFails("cycle")
	s.define(group(``, ``))
	s.Apply()
	s.expectWrites("PUT apps$G/web")
	expect(t, "env", len(s.stored("web").Env), 0)
	expect(t, "the other app's tasks", s.tasks("data/db"), db)
}

func TestQueryFindsAGroupsApps(t *testing.T) {
	s := anyMarathon(t)
	for _, name := range []string{"shop/a", "shop/deep/b", "shopping"} {
		s.outside(http.MethodPost, "/v2/apps", `{"id": "$G/`+name+`", "cmd": "sleep 600", "instances": 0}`)
	}
	s.configure()
	s.Write("find.tfquery.hcl", s.expand("list \"appdeploy_marathon_app\" \"shop\" {\nprovider = appdeploy\nconfig {\ngroup = \"$G/shop\"\n}\n}"))
	s.Run("query", "-generate-config-out=generated.tf").ExpectExit(0).Expect("/shop/a", "/shop/deep/b").ExpectNot("shopping")
	s.Apply().Expect("2 imported, 0 added, 0 changed")
	s.expectWrites()
}

func TestGroupIsWrittenInOrderAndOnlyWhereChanged(t *testing.T) {
	s := anyMarathon(t)
	s.outside(http.MethodPost, "/v2/apps", `{"id": "$G/stranger", "cmd": "sleep 600", "instances": 0}`)
	group := func(count int, changed map[int]string) string {
		text := "id: $G\napps:\n"
		for i := range count {
			// The later ids come first: three waves of ten.
			fields := changed[i]
			if i < 20 {
				fields += fmt.Sprintf(", dependencies: [a%02d]", i/10*10+10)
			}
			text += fmt.Sprintf("- {id: a%02d, cmd: sleep 600, cpus: 0.01, mem: 32%s}\n", i, fields)
		}
		return text
	}
	s.define(group(30, nil))
	s.Apply()
	stamp := func(name string) string { return s.stored(name).Tasks[0].StartedAt }
	if stamp("a20") >= stamp("a19") || stamp("a10") >= stamp("a09") {
		t.Errorf("started at %s, %s, %s, %s", stamp("a20"), stamp("a19"), stamp("a10"), stamp("a09"))
	}

	s.proxy.Reset()
	s.ExpectEmptyPlan()
	expect(t, "requests of an empty plan", len(s.proxy.Requests()), 2)

	// Drift in a later wave is reverted, and is not taken for a change during the first wave's wait.
	s.outside(http.MethodPut, "/v2/apps$G/a03", `{"mem": 40}`)
	s.settle("a03")
	s.Apply()
	s.expectWrites("PUT apps$G/a03")

	s.define(group(30, map[int]string{15: ", disk: 1"}))
	expect(t, "objects", s.Plan().ExpectAction(address, "restart").After.LastChange.Objects, map[string]string{s.group + "/a15": "restart"})
	s.Apply(tfcli.PlanFile)
	s.expectWrites("PUT apps$G/a15")

	s.define(group(29, map[int]string{15: ", disk: 1"}))
	s.Apply()
	s.expectWrites("DELETE apps$G/a29")
	s.Destroy()
	expect(t, "the group's other app", s.stored("stranger").Cmd, "sleep 600")
}

func TestFailedWaveLeavesLaterOnesServing(t *testing.T) {
	s := anyMarathon(t)
	define := func(command, release string) {
		s.define("["+running("db", command, "")+","+sleeper("web", `dependencies: [$G/db], env: {RELEASE: `+release+`}`)+"]",
			`wait = { stable_for = "1500ms", max_failures = 1 }`)
	}
	define("sleep 600", "one")
	s.Apply()
	before := s.tasks("web")
	define("exit 1", "two")
	s.ApplyFails("/db", "exited with status 1")
	expect(t, "web's tasks", s.tasks("web"), before)
	define("sleep 601", "two")
	s.Apply()
	expect(t, "web's release", s.stored("web").Env["RELEASE"], "two")
}
