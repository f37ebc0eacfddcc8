package marathon

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/secrets"
)

// web returns an app in YAML's flow style, with more fields.
func web(fields string) string {
	return "{id: /web, cmd: serve, " + fields + "}"
}

const (
	dataVolume   = `container: {type: MESOS, volumes: [{containerPath: data, mode: RW, persistent: {size: 10}}]}`
	secretVolume = `container: {type: MESOS, volumes: [{containerPath: key, secret: s}]}, secrets: {s: {source: a}}`
	legacyBridge = `container: {docker: {image: web, network: BRIDGE, portMappings: [{containerPort: 80}]}}`
	modernBridge = `networks: [{mode: container/bridge}], container: {docker: {image: web}, portMappings: [{containerPort: 80, hostPort: 0}]}`
)

func server(version string) appdef.Server {
	return appdef.Server{Version: appdef.ParseVersion(version), MinPort: 10000, MaxPort: 20000, Role: "marathon"}
}

func asJSON(t *testing.T, text string) []byte {
	t.Helper()
	documents, err := definition.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return definition.Marshal(documents[0].Root)
}

func TestClassify(t *testing.T) {
	const defaultPort = `portDefinitions: [{port: 10007, name: default}]`
	for name, test := range map[string]struct{ version, from, live, to, want string }{
		"defaults written out":       {"1.8.0", ``, defaultPort, `instances: 1.0, disk: 0, labels: {}, user: null, killSelection: youngest_first`, "none"},
		"a count":                    {"1.8.0", ``, defaultPort, `instances: 2`, "scale"},
		"a label":                    {"1.8.0", ``, defaultPort, `labels: {a: b}`, "restart"},
		"a change that ends at zero": {"1.8.0", ``, defaultPort, `mem: 64, instances: 0`, "scale"},
		"executor resources":         {"1.8.0", ``, defaultPort, `executorResources: {mem: 64}`, "update"},
		"the assigned port named":    {"1.8.0", ``, defaultPort, defaultPort, "none"},
		"another port named":         {"1.8.0", ``, defaultPort, `portDefinitions: [{port: 10008, name: default}]`, "restart"},
		"a fixed port given up":      {"1.8.0", `ports: [8080]`, `ports: [8080]`, `ports: [0]`, "restart"},
		"newer networking": {
			"1.4.13", legacyBridge,
			`ports: [10001], portDefinitions: [{port: 10001}], uris: [], storeUrls: [], maxLaunchDelaySeconds: 3600, container: {type: DOCKER, docker: {image: web, network: BRIDGE, portMappings: [{containerPort: 80, hostPort: 0, servicePort: 10001}]}}`,
			modernBridge, "none",
		},
		"an old default named":                    {"1.5.15", ``, defaultPort + `, maxLaunchDelaySeconds: 3600`, `maxLaunchDelaySeconds: 3600`, "none"},
		"an old default left out":                 {"1.5.15", `maxLaunchDelaySeconds: 3600`, defaultPort + `, maxLaunchDelaySeconds: 3600`, ``, "none"},
		"a scale after a server upgrade":          {"1.11.0", ``, `ports: [10000], role: marathon, maxLaunchDelaySeconds: 3600, futureKey: 1`, `instances: 2`, "scale"},
		"the new default after the same":          {"1.11.0", ``, defaultPort + `, maxLaunchDelaySeconds: 3600`, `maxLaunchDelaySeconds: 300, mem: 128`, "restart"},
		"the server's role named":                 {"1.11.0", ``, defaultPort + `, role: marathon`, `role: marathon`, "none"},
		"other network groups on 1.4":             {"1.4.9", `ipAddress: {groups: [a]}`, `ipAddress: {groups: [a]}`, `ipAddress: {groups: [b]}`, "restart"},
		"the same network groups on 1.4":          {"1.4.9", `ipAddress: {groups: [a]}`, `ipAddress: {groups: [a]}`, `networks: [{mode: container}], ipAddress: {groups: [a]}`, "none"},
		"other network groups on 1.8":             {"1.8.0", `ipAddress: {networkName: n1, groups: [a]}`, `networks: [{mode: container, name: n1}]`, `ipAddress: {networkName: n1, groups: [b]}`, "none"},
		"a count with no service port":            {"1.4.9", `ipAddress: {}`, `ipAddress: {}`, `ipAddress: {}, instances: 2`, "scale"},
		"another role":                            {"1.11.0", ``, defaultPort + `, role: marathon`, `role: shop`, "restart"},
		"a role that the server lacks":            {"1.8.0", `role: a`, defaultPort, `role: b`, "none"},
		"a foreign resource role on 1.9":          {"1.9.1", `acceptedResourceRoles: [public]`, defaultPort + `, role: marathon, acceptedResourceRoles: ["*"]`, `acceptedResourceRoles: ["*"]`, "none"},
		"an unknown key that is dropped":          {"1.8.0", `colour: red`, defaultPort, `colour: blue`, "none"},
		"an unknown key that is stored":           {"1.8.0", `colour: red`, defaultPort + `, colour: red`, `colour: blue`, "restart"},
		"an unknown key on a later major":         {"2.0.0", ``, defaultPort, `colour: blue`, "restart"},
		"the default network named":               {"1.8.0", `networks: [{}]`, `networks: [{name: overlay}], container: {type: MESOS, portMappings: [{name: default, servicePort: 10001}]}`, `ipAddress: {networkName: overlay}`, "none"},
		"ignoreHttp1xx, where it is stored":       {"1.4.13", `healthChecks: [{}]`, defaultPort + `, healthChecks: [{portIndex: 0}]`, `healthChecks: [{ignoreHttp1xx: true}]`, "restart"},
		"ignoreHttp1xx, where it is not":          {"1.8.0", `healthChecks: [{ignoreHttp1xx: true}]`, defaultPort + `, healthChecks: [{portIndex: 0}]`, `healthChecks: [{}]`, "none"},
		"ports beside a bridge with no container": {"1.8.0", `networks: [{mode: container/bridge}], ports: [0, 0]`, `networks: [{mode: container/bridge}], container: {type: MESOS, portMappings: [{name: default, servicePort: 10001}]}`, `networks: [{mode: container/bridge}]`, "none"},
		"another kind of volume's keys":           {"1.8.0", dataVolume, dataVolume + ", " + defaultPort, strings.Replace(dataVolume, "mode:", "hostPath: a, mode:", 1), "none"},
		"a secret volume's mode":                  {"1.8.0", secretVolume, secretVolume + ", " + defaultPort, strings.Replace(secretVolume, "secret:", "mode: RW, secret:", 1), "none"},
		"a Mesos check without ports":             {"1.8.0", `ports: []`, `ports: []`, `ports: [], healthChecks: [{protocol: MESOS_TCP}]`, "restart"},
		"a count on 0.15.0":                       {"0.15.0", ``, `ports: [10000]`, `instances: 2`, "restart"},
		"a count on 0.15.3":                       {"0.15.3", ``, `ports: [10000]`, `instances: 2`, "scale"},
		"a user removed by merging":               {"0.15.3", `user: web`, `ports: [10000], user: web`, ``, "recreate"},
		"a resident app's command":                {"1.8.0", dataVolume, dataVolume + ", " + defaultPort, dataVolume + `, env: {A: b}`, "restart"},
		"a resident app's memory":                 {"1.8.0", dataVolume, dataVolume + ", " + defaultPort, dataVolume + `, mem: 64`, "recreate"},
		"a volume gained":                         {"1.8.0", ``, defaultPort, dataVolume, "recreate"},
	} {
		t.Run(name, func(t *testing.T) {
			from, to := mustParse(t, web(test.from)), mustParse(t, web(test.to))
			raw := expectNoDrift(t, from, asJSON(t, web(test.live)), server(test.version))
			if got := (Format{}).Classify(compare(from, to, raw)).Action().String(); got != test.want {
				t.Errorf("got %s, want %s, for %v", got, test.want, compare(from, to, raw).Diffs)
			}
		})
	}
}

func TestDriftIsOnlyWhatSomeoneChanged(t *testing.T) {
	for live, want := range map[string]string{
		`ports: [10004], instances: 3`:                 "instances",
		`ports: [10004], labels: {added: outside}`:     "labels.added",
		`ports: [8080]`:                                "portDefinitions[0].port",
		`portDefinitions: [{port: 10004, name: http}]`: "portDefinitions[0].name",
	} {
		declared := mustParse(t, web(`ports: [0]`)).Objects[0]
		projected := declared
		projected.Normal, _ = (&liveApp{printed: asJSON(t, web(live))}).definition(server("1.8.0")).Project(declared)
		if got := listPaths(driftPaths(declared, projected, nil)); got != want {
			t.Errorf("%s drifts at %q, want %q", live, got, want)
		}
	}
}

func TestBadInputNamesItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		"id: /web\ncmd: serve\nenv:\n  PORT: 80":              "line 4, env.PORT: must be a string, not a number; put it in quotes",
		`{id: My_App, cmd: serve}`:                            "id: may hold only lower-case",
		`{id: "((secret.id))", cmd: serve}`:                   "id: may hold only lower-case",
		`{id: /web}`:                                          "cmd: an app needs cmd, args or a container",
		`{id: /shop/cart, containers: [{name: a}]}`:           "/shop/cart is a Marathon pod",
		`{id: /shop, apps: [], pods: [{id: a}]}`:              "pods: a group cannot deploy pods",
		`{id: /shop, apps: []}`:                               "holds no app",
		`{id: /shop, apps: [{id: /web, cmd: serve}]}`:         "apps[0].id: /web lies outside its group, /shop",
		`{id: /shop, apps: [{id: web, cmd: serve, mem: 1G}]}`: "apps[0].mem: must be a number, not a string",
		`[{id: a, cmd: serve}, {id: /a/, cmd: serve}]`:        "[1].id: /a is defined twice",
		`[{id: a, cmd: serve}, {id: a/b, cmd: serve}]`:        "both an app and the group of /a/b",
		`just text`:                                                   "must be a mapping, not a string",
		web(`healthChecks: [{portIndex: 1}]`):                         "healthChecks[0].portIndex: must point at one of the app's 1 ports",
		web(`constraints: [[hostname, unique]]`):                      "constraints[0]: the operator must be one of",
		web(`container: {volumes: [{containerPath: a, mode: both}]}`): `container.volumes[0].mode: must be one of "RO", "RW"`,
		`[{id: a, cmd: serve, dependencies: [b]}, {id: b, cmd: serve, dependencies: [/a]}]`: "cycle: /a -> /b -> /a",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v\nwant  %s", text, err, want)
		}
	}
}

func TestRulesThatNeedNoServerAreCheckedAtPlan(t *testing.T) {
	volume := func(fields string) string {
		return `container: {type: MESOS, volumes: [{containerPath: a, ` + fields + `}]}`
	}
	for _, test := range [][2]string{
		{volume(`mode: RO, persistent: {size: 1}`), "volumes[0].mode"},
		{volume(`mode: RW, persistent: {size: 0}`), "persistent.size"},
		{volume(`mode: RW, persistent: {size: 1, maxSize: 2}`), "persistent.maxSize: needs"},
		{volume(`mode: RW, persistent: {size: 2, maxSize: 2, type: mount}`), "persistent.maxSize: must be larger"},
		{volume(`mode: RW, persistent: {size: 1, constraints: [[path, LIKE, a]]}`), "persistent.constraints"},
		{volume(`mode: RW, external: {name: a}`), "external.provider"},
		{`container: {docker: {image: a, pullConfig: {secret: s}}}, secrets: {s: {source: a}}`, "docker.pullConfig"},
		{`container: {type: MESOS, docker: {image: a}, appc: {image: a}}`, "container.appc"},
		{`uris: [a.sh, ""]`, "uris[1]: must not be empty"},
		{`container: {docker: {image: a}}, networks: [{name: a}, {name: b}]`, "networks: a DOCKER container"},
		{`container: {type: MESOS, portMappings: [{hostPort: 0}]}, networks: [{name: a}, {name: b}]`, "networkNames: must name one"},
		{`container: {type: MESOS, portMappings: [{networkNames: [b]}]}, networks: [{name: a}]`, "networkNames: may only name"},
	} {
		if _, err := parse(web(test[0])); err == nil || !strings.Contains(err.Error(), test[1]) {
			t.Errorf("%s\ngives %v\nwant  %s", test[0], err, test[1])
		}
	}
}

const shopGroup = `
id: shop
groups:
  - id: data
    apps: [{id: db, cmd: serve}, {id: cache, cmd: serve, dependencies: [db]}]
  - id: /shop/front
    dependencies: [../data]
    apps: [{id: api, cmd: serve}, {id: web, cmd: serve, dependencies: [api, /elsewhere, ../api]}]
`

func TestGroupsBecomeAppsInWaves(t *testing.T) {
	spec, got := mustParse(t, shopGroup), map[string]string{}
	for _, object := range spec.Objects {
		got[object.Key] = fmt.Sprint(object.Wave, object.Normal["dependencies"])
	}
	want := map[string]string{
		"/shop/data/db": "0 <nil>", "/shop/data/cache": "1 [/shop/data/db]",
		"/shop/front/api": "2 <nil>", "/shop/front/web": "3 [/elsewhere /shop/api /shop/front/api]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if len(spec.Warnings) != 1 || !strings.Contains(spec.Warnings[0].Detail, "does not wait for /shop/front/api") {
		t.Errorf("warnings: %v", spec.Warnings)
	}
}

func TestRequestsKeepWhatWasWritten(t *testing.T) {
	for name, test := range map[string]struct {
		version, from, live, to, ignore, want string
	}{
		"pasted from an old answer": {
			version: "1.8.0",
			to:      `version: v, uris: [a.sh], fetch: [{uri: a.sh, extract: false}], residency: {}, healthChecks: [{}], colour: red, portDefinitions: [{protocol: "tcp,udp"}]`,
			want:    `fetch: [{uri: a.sh, extract: false}], healthChecks: [{portIndex: 0}], colour: red, portDefinitions: [{protocol: "udp,tcp"}]`,
		},
		"pasted from 1.4, with an address": {
			version: "1.8.0",
			to:      `version: v, ipAddress: {networkName: a, discovery: {ports: []}}, container: {docker: {image: a, network: USER}}`,
			want:    `ipAddress: {networkName: a}, container: {docker: {image: a, network: USER}}`,
		},
		"new networking for an old server": {
			version: "1.4.13", to: modernBridge,
			want: `container: {type: DOCKER, docker: {image: web, network: BRIDGE, portMappings: [{containerPort: 80}]}}`,
		},
		"the server's defaults and an autoscaler's count": {
			version: "1.11.0", from: `ports: [0]`, live: `ports: [10003], role: shop, maxLaunchDelaySeconds: 3600, instances: 7`,
			to: `ports: [0], env: {KEY: "((secret.key))"}`, ignore: "instances",
			want: `portDefinitions: [{port: 10003}], role: shop, maxLaunchDelaySeconds: 3600, instances: 7, env: {KEY: "a\"b"}, labels: {APPDEPLOY_CONFIDENTIAL: '["env.KEY"]'}`,
		},
		"removals for a server that merges": {
			version: "0.15.3", from: `env: {A: b}, instances: 2, uris: [a.sh], ports: []`, live: `env: {A: b}, instances: 2, uris: [a.sh], ports: []`,
			to: `ports: []`, want: `ports: [], env: {}, instances: 1, fetch: [], maxLaunchDelaySeconds: 3600`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			to, values := mustParse(t, web(test.to)).Objects[0], secrets.Values{"key": `a"b`}
			body := appdef.CreateBody(to, server(test.version), values)
			if test.live != "" {
				live := (&liveApp{printed: asJSON(t, web(test.live))}).definition(server(test.version))
				update := appdef.Update{Live: live, From: mustParse(t, web(test.from)).Objects[0], To: to, Secrets: values}
				if test.ignore != "" {
					update.Ignore = []definition.Path{definition.Fields(test.ignore)}
				}
				body = update.ReplacingBody()
			}
			if got, want := string(definition.Marshal(body)), string(asJSON(t, web(test.want))); got != want {
				t.Errorf("sent %s\nwant %s", got, want)
			}
		})
	}
}

func TestImportedDefinitionIsShortAndMatchesTheOriginal(t *testing.T) {
	live := asJSON(t, `{id: /shop/web, cmd: serve, cpus: 1, mem: 128, instances: 1, disk: 0, role: shop, maxLaunchDelaySeconds: 3600, labels: {},
		portDefinitions: [{port: 10004, name: default, protocol: tcp}], constraints: [[hostname, UNIQUE, ""]], networks: [{mode: host}], version: v}`)
	short := string(definition.Marshal((&liveApp{printed: live}).definition(server("1.11.0")).Definition()))
	if want := `{"cmd":"serve","constraints":[["hostname","UNIQUE"]],"cpus":1,"id":"/shop/web","instances":1,"mem":128,"role":"shop"}`; short != want {
		t.Errorf("imported %s\nwant     %s", short, want)
	}
	imported := mustParse(t, short)
	raw := expectNoDrift(t, imported, live, server("1.11.0"))
	for _, fields := range []string{`role: shop`, `role: shop, maxLaunchDelaySeconds: 3600`} {
		original := mustParse(t, `{id: shop/web, cmd: serve, constraints: [[hostname, UNIQUE]], `+fields+`}`)
		if action := (Format{}).Classify(compare(imported, original, raw)).Action(); action != app.ActionNone {
			t.Errorf("an original with %q plans %s", fields, action)
		}
	}
}

func TestIgnoredPathsAreChecked(t *testing.T) {
	for text, want := range map[string]bool{
		`labels["a.b"]`: true, "env.*": true, "container.docker.image": true, "healthChecks[*].path": true,
		"replicas": false, "uris": false, "instances.x": false,
	} {
		if path, err := definition.ParsePath(text); err != nil || (Format{}).CanHold(app.Object{}, path) != want {
			t.Errorf("%s: want %v (%v)", text, want, err)
		}
	}
}

// checkNormalizer holds for any text: what is accepted is idempotent, equal to itself, and no drift from itself.
func checkNormalizer(t interface{ Fatalf(string, ...any) }, text string) {
	spec, err := parse(text)
	if err != nil {
		return
	}
	if action := (Format{}).Classify(compare(spec, spec, nil)).Action(); action != app.ActionNone {
		t.Fatalf("%s needs a %s to become itself", text, action)
	}
	for _, object := range spec.Objects {
		normal := definition.Marshal(object.Normal)
		for _, spelling := range [][]byte{normal, definition.Marshal(object.Source)} {
			again, err := parse(string(spelling))
			if err != nil || !definition.Equal(again.Objects[0].Normal, object.Normal) {
				t.Fatalf("%s normalizes to %s, but %s to %v (%v)", text, normal, spelling, again.Objects, err)
			}
		}
		for _, version := range []string{"0.15.3", "1.4.13", "1.8.244", "1.11.0"} {
			sent := definition.Marshal(appdef.CreateBody(object, server(version), nil))
			live := (&liveApp{printed: sent}).definition(server(version))
			appdef.Update{Live: live, From: object, To: object}.ReplacingBody()
			if projected, _ := live.Project(object); version >= "1.8" && !definition.Equal(projected, object.Normal) {
				t.Fatalf("%s drifts from itself on %s: %v", text, version, definition.Diff(object.Normal, projected))
			}
		}
	}
}

var fragments = []string{
	dataVolume, secretVolume, `healthChecks: [{ignoreHttp1xx: true}, {}]`, legacyBridge, modernBridge, `ports: []`, `ports: [0]`, `ports: [0, 8080]`, `portDefinitions: [{name: http-api}, {}]`,
	`ipAddress: {networkName: net, discovery: {ports: [{number: 80, name: http}]}}`, `ipAddress: {}`, `networks: [{name: a}, {}]`,
	`requirePorts: true`, `uris: [a.tgz, "b.sh?x=.zip", "((secret.uri))"]`, `fetch: [{uri: a}]`, `readinessChecks: [{httpStatusCodesForReady: [302, 200, 200]}]`,
	`healthChecks: [{protocol: tcp, path: /}, {protocol: COMMAND, command: {value: ok}}, {}]`, `constraints: [[b, UNIQUE], [a, GROUP_BY, "2"]]`,
	`env: {A: "", B: {secret: s}}, secrets: {s: {source: x}}`, `unreachableStrategy: {}`, `unreachableStrategy: disabled`,
	`upgradeStrategy: {minimumHealthCapacity: 0.5, maximumOverCapacity: 0}`, `maxLaunchDelaySeconds: 3600`, `executorResources: {}`,
	`role: shop`, `resourceLimits: {cpus: unlimited}`, `cpus: 0.10000000000000001`, `instances: 0`, `colour: {a: [null]}`, `version: v`, `dependencies: [b, ./a]`,
}

func TestNormalizerProperties(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		chosen := rapid.SliceOfNDistinct(rapid.SampledFrom(fragments), 0, 5, rapid.ID).Draw(t, "fields")
		checkNormalizer(t, web(strings.Join(chosen, ", ")))
	})
}

func FuzzNormalize(f *testing.F) {
	f.Add(shopGroup)
	for _, fragment := range fragments {
		f.Add(web(fragment))
	}
	f.Fuzz(func(t *testing.T, text string) { checkNormalizer(t, text) })
}
