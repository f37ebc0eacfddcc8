package yarnfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

func normalize(text string) (app.Spec, error) {
	documents, err := definition.Parse(text)
	if err != nil {
		return app.Spec{}, err
	}
	return Format{}.Normalize(documents, "", nil)
}

func mustNormalize(t testing.TB, text string) app.Spec {
	t.Helper()
	spec, err := normalize(text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return spec
}

// service returns a Yarnfile in YAML with one component, web. The fields replace those of the same name.
func service(serviceFields, componentFields string) string {
	return "{<<: {name: shop}, components: [{<<: {name: web, number_of_containers: 1, launch_command: run, resource: {memory: 64}}, " +
		componentFields + "}], " + serviceFields + "}\n# YAML"
}

func TestSameMeaning(t *testing.T) {
	for name, pair := range map[string][2]string{
		"quoted numbers": {service("lifetime: 60", ""), service(`lifetime: "60"`, `number_of_containers: "1", resource: {memory: "064", cpus: 1.0}`)},
		"defaults": {service("", ""), service("lifetime: -1, queue: default, kerberos_principal: {}, dependencies: [], description: ''",
			"restart_policy: ALWAYS, run_privileged_container: 'false', readiness_check: {type: DEFAULT}, configuration: {env: {}, files: null}")},
		"what the server owns": {service("", ""), service("id: application_1_1, state: STABLE, launch_time: 1", "state: STABLE, containers: [{id: x}]")},
		"obsolete keys":        {service("", ""), service("number_of_containers: 3", "resource: {memory: 64, '': 1}")},
		"a queue's full name":  {service("queue: batch", ""), service("queue: root.batch", "")},
		"inherited settings": {
			service("artifact: {id: img}, resource: {memory: 64}, configuration: {env: {A: 1, B: 1}}", "resource: null, configuration: {env: {B: 2}}"),
			service("", "artifact: {id: img, type: DOCKER}, configuration: {env: {A: '1', B: '2'}}"),
		},
		"files that merge": {
			service("configuration: {files: [{type: XML, dest_file: a, properties: {x: 1, z: 1}}, {type: XML, dest_file: b}]}", "configuration: {files: [{type: JSON, dest_file: a, properties: {x: 2}}]}"),
			service("", "configuration: {files: [{type: XML, dest_file: b}, {type: JSON, dest_file: a, properties: {x: 2, z: 1}}]}"),
		},
		"a resource is inherited whole": {service("resource: {cpus: 4, memory: 1}", ""), service("", "")},
		"the order of sets": {
			service("dependencies: [a, b]", "placement_policy: {constraints: [{type: AFFINITY, scope: NODE, target_tags: [p, q]}, {type: AFFINITY, scope: RACK}]}"),
			service("dependencies: [b, a]", "placement_policy: {constraints: [{type: AFFINITY, scope: RACK}, {type: AFFINITY, scope: NODE, target_tags: [q, p]}]}"),
		},
	} {
		if diff := definition.Diff(mustNormalize(t, pair[0]).Objects[0].Normal, mustNormalize(t, pair[1]).Objects[0].Normal); len(diff) > 0 {
			t.Errorf("%s: %v", name, diff)
		}
	}
}

func TestDifferentMeaning(t *testing.T) {
	const checkOff = "configuration: {properties: {" + defaultCheckProperty + ": false}}"
	for name, pair := range map[string][2]string{
		"an empty variable":           {service("", ""), service("", "configuration: {env: {A: ''}}")},
		"a number's spelling as text": {service("", "configuration: {env: {A: 1.10}}"), service("", "configuration: {env: {A: 1.1}}")},
		"a nested queue":              {service("queue: root.a.b", ""), service("queue: b", "")},
		"a check that is off":         {service("", checkOff), service("", checkOff+", readiness_check: {type: DEFAULT}")},
		"a master's setting that a component holds": {
			service("configuration: {properties: {yarn.service.am-resource.memory: 512}}", ""),
			service("", "configuration: {properties: {yarn.service.am-resource.memory: 512}}"),
		},
	} {
		if definition.Equal(mustNormalize(t, pair[0]).Objects[0].Normal, mustNormalize(t, pair[1]).Objects[0].Normal) {
			t.Errorf("%s makes no difference", name)
		}
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		service("name: My_Shop", ""):                    "name: must start with a lower-case letter",
		service("name: version", ""):                    "its API uses that path",
		service("", "name: shop"):                       "components[name=shop].name: must differ",
		service("", "resource: {memory: 1G}"):           "components[name=web].resource.memory: must be a whole number of megabytes",
		service("", "resource: {cpus: 2}"):              "resource.memory: is required",
		service("", "resource: {memory: 1, cpus: 0.5}"): "resource.cpus: must be a whole number",
		service("", "resource: {profile: small}"):       "refuses resource profiles",
		service("", "number_of_containers: -1"):         "number_of_containers: must be at least 0",
		service("", "number_of_containers: null"):       "number_of_containers: is required",
		service("", "launch_command: null"):             "launch_command: is required",
		service("", "launch_command: [a, b]"):           "launch_command: must be a string, not a list",
		service("", "restart_policy: never"):            "restart_policy: the case of this value matters: write NEVER",
		service("", "artifact: {id: x, type: ZIP}"):     `artifact.type: must be one of "DOCKER", "TARBALL", "SERVICE"`,
		service("", "dependencies: [db]"):               `dependencies: there is no component named "db"`,
		service("", "dependencies: [web]"):              "cycle: web -> web",
		service("", "readiness_check: {type: PORT}"):    "readiness_check.properties.port: is required",

		service("", "configuration: {files: [{type: XML, dest_file: /etc/a}]}"):              "dest_file: must be a bare file name",
		service("", "configuration: {files: [{type: TEMPLATE, dest_file: a}]}"):              "files[dest_file=a]: a TEMPLATE needs",
		service("configuration: {properties: {yarn.service.am.java.opts: '-Da=$HOME'}}", ""): "YARN refuses these characters",
		service("configuration: {properties: {yarn.service.am-resource.memory: 1G}}", ""):    "megabytes",
		"name: shop\ncomponents:\n- name: a\n- name: a\n":                                    "line 4, components[1].name: an earlier item has the same name",
		"name: shop": "at least one component",
		"[1, 2]":     "expected one Yarnfile",
		service("", "") + "\n---\n" + service("", ""): "a definition holds one Yarnfile",
	} {
		if _, err := normalize(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestUnknownKeysAreNotSent(t *testing.T) {
	spec := mustNormalize(t, service("", "configuration: {files: [{type: XML, dest_file: a, props: {k: v}}]}"))
	request, _ := CreateBody(spec.Objects[0], secrets.Values{})
	if body := string(request); strings.Contains(body, "props") || !strings.Contains(body, `"version":"1"`) {
		t.Errorf("sent %s", body)
	}
	if len(spec.Warnings) != 1 || !strings.Contains(spec.Warnings[0].Detail, "components[name=web].configuration.files[dest_file=a].props") {
		t.Errorf("warnings: %v", spec.Warnings)
	}
}

func TestCanHold(t *testing.T) {
	object := mustNormalize(t, service("", "")).Objects[0]
	for text, want := range map[string]bool{
		"components[*].configuration.env.ABSENT":          true,
		"components[name=web].artifact.id":                true,
		"components[*].configuration.files[*].properties": true,
		"quicklinks.*":                              true,
		"components[*].number_of_container":         false,
		"components[name=db].number_of_containers":  false,
		"components[name=web].configuration.envs.A": false,
		"configuration.env.A":                       false,
	} {
		path, err := definition.ParsePath(text)
		if got := (Format{}).CanHold(object, path); err != nil || got != want {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
}

func expectIdempotent(t testing.TB, spec app.Spec) {
	t.Helper()
	normal := spec.Objects[0].Normal
	if diff := definition.Diff(normal, mustNormalize(t, string(definition.Marshal(normal))).Objects[0].Normal); len(diff) > 0 {
		t.Fatalf("normalizing again changes %v", diff)
	}
}

func TestCorpus(t *testing.T) {
	files, _ := filepath.Glob("../../../../../shared/corpus/yarn/*.json")
	if len(files) == 0 {
		t.Skip("no corpus of public Yarnfiles lies beside the checkout")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		expectIdempotent(t, mustNormalize(t, string(text)))
	}
}

func FuzzNormalize(f *testing.F) {
	f.Add(service("lifetime: 60, quicklinks: {a: '${USER}'}, configuration: {env: {A: 1}, files: [{type: XML, dest_file: a}]}", "readiness_check: {properties: {a: b}}"))
	f.Add(service("resource: {memory: 1}", "artifact: {id: other, type: SERVICE}"))
	f.Fuzz(func(t *testing.T, text string) {
		if spec, err := normalize(text); err == nil {
			expectIdempotent(t, spec)
			if change := classify(spec, spec, Conditions{}); len(change.Objects) > 0 {
				t.Fatalf("it differs from itself: %v", change)
			}
		}
	})
}
