package yarnfile

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// answer has the shape of a master's, after an upgrade that removed OLD from the components.
const answer = `{"name": "shop", "id": "application_1_1", "version": "1-r0123abcd", "state": "STABLE", "lifetime": 17, "from_the_future": 1,
  "queue": "root.default", "quicklinks": {"ui": "http://web-0.shop.etl.example.com"}, "kerberos_principal": {}, "dependencies": [],
  "configuration": {"properties": {}, "env": {"OLD": "1"}, "files": []},
  "components": [{"name": "web", "state": "STABLE", "containers": [{"id": "c"}], "launch_command": "run", "number_of_containers": 1,
    "resource": {"cpus": 1, "memory": "064", "additional": {}}, "restart_policy": "ALWAYS", "decommissioned_instances": ["web-1"],
    "configuration": {"properties": {"appdeploy.restart": "first"}, "env": {},
      "files": [{"type": "ARCHIVE", "dest_file": "/hadoop/yarn", "src_file": "/home/shop/sysfs.tar", "properties": {}}]}}]}`

const declaredFields = "version: 1, lifetime: 60, quicklinks: {ui: 'http://web-0.${SERVICE_NAME}.${USER}.${DOMAIN}'}"

func readLive(t *testing.T, text string) Live {
	t.Helper()
	live, err := ReadLive([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return live
}

func TestDrift(t *testing.T) {
	declared := mustNormalize(t, service(declaredFields, "")).Objects[0].Normal
	for edit, want := range map[[2]string][]string{
		{}:                                   nil,
		{`"run"`, `"other"`}:                 {"components[name=web].launch_command"},
		{`"env": {},`, `"env": {"A": "1"},`}: {"components[name=web].configuration.env.A"},
		{`: 17`, `: -1`}:                     {"lifetime"},
		{"shop.etl", "shop.bob"}:             {"quicklinks.ui"},
	} {
		var got []string
		for _, difference := range definition.Diff(declared, readLive(t, strings.Replace(answer, edit[0], edit[1], 1)).WithDrift(declared, Tokens{"USER": "etl"}, false)) {
			got = append(got, difference.Path.String())
		}
		if !cmp.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", edit, got, want)
		}
	}
}

func TestUpgradeRepeatsTheServersSpelling(t *testing.T) {
	live, wanted := readLive(t, answer), mustNormalize(t, service(declaredFields, "")).Objects[0].Normal
	if live.Upgrade(wanted, 60, "first").Restarts() || !live.Restarted("first") {
		t.Error("a restart that is done is done again")
	}
	body := string(live.Upgrade(wanted, 60, "second").JSON("2"))
	for _, want := range []string{`"memory":"064"`, `"queue":"root.default"`, `"lifetime":60`, `"appdeploy.restart":"second"`, "sysfs.tar", "${USER}"} {
		if !strings.Contains(body, want) {
			t.Errorf("%s is missing from %s", want, body)
		}
	}
	for _, unwanted := range []string{"OLD", "application_1_1", `"containers"`, "null"} {
		if strings.Contains(body, unwanted) {
			t.Errorf("%s is in %s", unwanted, body)
		}
	}
}

func TestEndpoints(t *testing.T) {
	declared := mustNormalize(t, service(declaredFields, "")).Objects[0].Normal
	links := Tokens{"USER": "etl"}.Learn(declared, map[string]string{"ui": "http://web-0.shop.etl.example.com"}).Links(declared)
	links["db"], links["bare"], links["words"] = "jdbc:hive2://me@[::1]:10000/a", "zk.${DOMAIN}:2181", "ask the team"
	want := map[string]app.Endpoint{
		"ui":    {Host: "web-0.shop.etl.example.com", Ports: []int{80}, URL: "http://web-0.shop.etl.example.com"},
		"db":    {Host: "::1", Ports: []int{10000}, URL: links["db"]},
		"bare":  {Host: "zk.${DOMAIN}", Ports: []int{2181}, URL: links["bare"]},
		"words": {URL: links["words"]},
	}
	if diff := cmp.Diff(want, Endpoints(links)); diff != "" {
		t.Error(diff)
	}
}
