package marathon

import (
	"net/http"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
)

func TestPodFaultsNameTheirPlace(t *testing.T) {
	pod := func(container, rest string) string {
		return `{id: /pod, containers: [{name: web, resources: {}, ` + container + `}], ` + rest + `}`
	}
	const mounting, data = `volumeMounts: [{name: data, mountPath: data}]`, `volumes: [{name: data, persistent: {size: 1}}], `
	for text, want := range map[string]string{
		`{id: /web, cmd: serve}`:                                                  "needs appdeploy_marathon_app",
		`[` + pod(``, ``) + `]`:                                                   "must be a mapping",
		`{id: a/pod, containers: [{name: web, resources: {}}]}`:                   "write /a/pod",
		pod(``, `scaling: {instances: 2}`):                                        "scaling.kind: is required",
		pod(`exec: {command: {}}`, ``):                                            "containers[0].exec.command: needs shell or argv",
		pod(`healthCheck: {}`, ``):                                                "exactly one of http, tcp and exec",
		pod(`healthCheck: {exec: {command: {shell: x}}, intervalSeconds: 5}`, ``): "timeoutSeconds: is 20",
		pod(`resourceLimits: {mem: 64}`, ``):                                      "resourceLimits.mem: must be at least resources.mem",
		pod(`endpoints: [{name: a, hostPort: 80}, {name: b, hostPort: 80}]`, ``):  "endpoints[1].hostPort: must be unique",
		pod(`endpoints: [{name: a}]`, `networks: [{name: overlay}]`):              "containerPort: is required on a container network",
		pod(``, `volumes: [{name: data}]`):                                        "volumes[0]: must be in the volumeMounts",
		pod(mounting, data+`scheduling: {unreachableStrategy: {}}`):               "scheduling.unreachableStrategy: must be",
		pod(mounting, data+`scheduling: {upgrade: {minimumHealthCapacity: 0}}`):   "maximumOverCapacity: must be 0",
		pod(`image: {kind: DOCKER, id: x, pullConfig: {secret: registry}}`, ``):   "pullConfig.secret: names no key of secrets",
	} {
		if _, err := parsePod(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestImportDropsOnlyARoleThatTheGroupEnforces(t *testing.T) {
	server := marathonstandin.New(t, marathonstandin.Options{Version: marathonstandin.Version111})
	server.Do(http.MethodPost, "/v2/apps", `{"id": "/team/app", "cmd": "serve", "role": "team"}`)
	server.Do(http.MethodPost, "/v2/pods", `{"id": "/team/pod", "containers": [{"name": "web", "resources": {}}], "role": "team"}`)
	for _, enforced := range []bool{false, true} {
		if enforced {
			server.Do(http.MethodPatch, "/v2/groups/team", `{"enforceRole": true}`)
		}
		apps := connect(t, server.URL())
		for id, client := range map[string]*Client{"/team/app": apps, "/team/pod": apps.Pods()} {
			if imported, err := client.Import(t.Context(), id); err != nil || strings.Contains(imported.Definition, `"role":"team"`) == enforced {
				t.Errorf("with enforceRole %t, imported %s (%v)", enforced, imported.Definition, err)
			}
		}
	}
}
