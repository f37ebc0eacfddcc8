package marathonstandin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
)

var (
	podNameShape     = matching(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)
	environmentShape = mapOf(textOr(anyText, secretReference))
	execCommand      = object(fields{"shell": someText, "argv": listOf(anyText)}).required()
	podLinuxInfo     = object(fields{
		"seccomp": object(fields{"profileName": anyText, "unconfined": boolean.or(false)}),
		"ipcInfo": object(fields{"mode": oneOf("PRIVATE", "SHARE_PARENT"), "shmSize": count}),
	})

	podContainerShape = object(fields{
		"name": podNameShape.required(), "user": anyText, "tty": boolean, "labels": mapOf(anyText), "environment": environmentShape,
		"exec":           object(fields{"command": execCommand, "overrideEntrypoint": boolean}),
		"resources":      object(fields{"cpus": amount.or(1), "mem": amount.or(128), "disk": amount.or(0), "gpus": count.or(0)}).required(),
		"resourceLimits": object(fields{"cpus": limitShape, "mem": limitShape}),
		"image":          object(fields{"kind": oneOf("DOCKER", "APPC").required(), "id": someText.required(), "forcePull": boolean, "pullConfig": secretReference}),
		"endpoints": listOf(object(fields{
			"name": podNameShape.required(), "containerPort": portNumber, "hostPort": portNumber,
			"protocol": listOf(anyText), "labels": mapOf(anyText), "networkNames": listOf(anyText),
		})),
		"healthCheck": object(fields{
			"http": object(fields{"endpoint": anyText.required(), "path": anyText, "scheme": oneOf("HTTP", "HTTPS").or("HTTP")}),
			"tcp":  object(fields{"endpoint": anyText.required()}), "exec": object(fields{"command": execCommand}),
			"gracePeriodSeconds": count.or(300), "intervalSeconds": count.or(60), "timeoutSeconds": count.or(20),
			"maxConsecutiveFailures": count.or(3), "delaySeconds": count.or(15),
		}),
		"volumeMounts": listOf(object(fields{"name": anyText.required(), "mountPath": someText.required(), "readOnly": boolean.or(false)})),
		"artifacts": listOf(object(fields{
			"uri": someText.required(), "extract": boolean.or(true), "executable": boolean.or(false), "cache": boolean.or(false), "destPath": anyText,
		})),
		"lifecycle": object(fields{"killGracePeriodSeconds": amount}),
		"linuxInfo": podLinuxInfo,
	})

	podShape = object(fields{
		"id": matching(`^/?(` + idSegment + `/?)+$`).required(), "user": someText, "role": anyText, "labels": mapOf(anyText), "environment": environmentShape,
		"containers": listOf(podContainerShape).required(),
		"secrets":    mapOf(object(fields{"source": someText.required()})),
		"volumes": listOf(object(fields{
			"name": podNameShape.required(), "host": anyText, "secret": anyText,
			"persistent": object(fields{"type": oneOf("root", "path", "mount").or("root"), "size": count.required(), "maxSize": count, "constraints": constraintShape}),
		})),
		"networks": listOf(object(fields{"name": anyText, "mode": oneOf(modeHost, modeBridge, modeContainer).or(modeContainer), "labels": mapOf(anyText)})),
		"scaling":  object(fields{"kind": oneOf("fixed").required(), "instances": count.or(1)}).filled(tree{"kind": "fixed"}),
		"scheduling": object(fields{
			"backoff": object(fields{"backoff": amount.or(1), "backoffFactor": amount.or(1.15), "maxLaunchDelay": amount.or(300)}).filled(tree{}),
			"upgrade": object(fields{"minimumHealthCapacity": number(0, 1).or(1), "maximumOverCapacity": number(0, 1).or(1)}),
			"placement": object(fields{
				"constraints":           listOf(object(fields{"fieldName": someText.required(), "operator": anyText.required(), "value": anyText})),
				"acceptedResourceRoles": listOf(anyText),
			}).filled(tree{}),
			"killSelection":       oneOf("YOUNGEST_FIRST", "OLDEST_FIRST").or("YOUNGEST_FIRST"),
			"unreachableStrategy": textOr(oneOf("disabled"), object(fields{"inactiveAfterSeconds": count.or(0), "expungeAfterSeconds": count.or(0)})),
		}).filled(tree{}),
		"executorResources":   object(fields{"cpus": amount.or(0.1), "mem": amount.or(32), "disk": amount.or(10)}).filled(tree{}),
		"linuxInfo":           podLinuxInfo,
		"legacySharedCgroups": boolean,
	})
)

// filled gives an absent object what reading these values gives.
func (s shape) filled(values tree) shape { return s.or(s.read(values, "", new(problems))) }

// podSpec is the part of a pod that the stand-in acts on.
type podSpec struct {
	ID, Role   string
	Containers []podContainer
	Networks   []network
	Secrets    map[string]json.RawMessage
	Volumes    []struct {
		Name       string
		Persistent *persistentVolume
	}
	Environment       map[string]json.RawMessage
	Scaling           struct{ Instances int }
	ExecutorResources podResources
	Scheduling        struct {
		Backoff             struct{ Backoff, BackoffFactor, MaxLaunchDelay float64 }
		Upgrade             *upgradeStrategy
		KillSelection       string
		UnreachableStrategy json.RawMessage
		Placement           struct {
			Constraints           []struct{ FieldName, Operator, Value string }
			AcceptedResourceRoles []string
		}
	}
}

type podResources struct{ CPUs, Mem, Disk float64 }

type podContainer struct {
	Name      string
	Resources podResources
	Image     struct{ ID string }
	Exec      struct {
		Command struct {
			Shell string
			Argv  []string
		}
	}
	Endpoints []struct {
		Name                    string
		ContainerPort, HostPort *int
	}
	VolumeMounts []struct{ Name string }
	HealthCheck  *struct {
		healthCheck
		HTTP, TCP struct{ Endpoint string }
	}
}

func (c podContainer) words() string {
	return c.Exec.Command.Shell + " " + strings.Join(c.Exec.Command.Argv, " ") + " " + c.Image.ID
}

func (c podContainer) finishes() bool { return strings.Contains(c.words(), "exit 0") }

// readPod returns a pod as an app that runs like it, and that holds the pod's own definition.
func (s *Server) readPod(body tree) (*app, refusal) {
	var found problems
	read := podShape.read(body, "", &found)
	if items, isList := body["containers"].([]any); isList && len(items) == 0 {
		found.add("/containers", "error.minLength")
	}
	if len(found) > 0 {
		return nil, new(reply(http.StatusUnprocessableEntity, errorBody{Message: "Invalid JSON", Details: found}))
	}
	pod := convert[tree](read)
	s.fillPod(pod)
	spec := convert[podSpec](pod)
	a := spec.asApp()
	s.fillRole(a)
	s.validateRoles(a, &found)
	spec.validate(&found)
	if refused := invalid(found); refused != nil {
		return nil, refused
	}
	if drop(pod, "role"); a.AcceptedResourceRoles != nil {
		child(child(pod, "scheduling"), "placement")["acceptedResourceRoles"] = a.AcceptedResourceRoles
	}
	pod["id"] = a.ID
	a.Pod = encode(pod)
	return a, nil
}

func (s *Server) fillPod(pod tree) {
	dropEmpty := func(from tree, keys ...string) {
		for _, key := range keys {
			if text := string(encode(from[key])); text == "{}" || text == "[]" || text == "false" {
				drop(from, key)
			}
		}
	}
	dropEmpty(pod, "labels", "environment", "networks", "volumes", "secrets", "legacySharedCgroups")
	isolated := false
	for _, n := range children(pod, "networks") {
		if isolated = n["mode"] == modeContainer; isolated && n["name"] == nil && s.options.DefaultNetwork != "" {
			n["name"] = s.options.DefaultNetwork
		}
	}
	for _, c := range children(pod, "containers") {
		if dropEmpty(c, "endpoints", "environment", "labels", "artifacts", "volumeMounts"); s.release != Version111 {
			drop(c, "resourceLimits")
		}
		for _, endpoint := range children(c, "endpoints") {
			if endpoint["hostPort"] == nil && !isolated {
				endpoint["hostPort"] = 0
			}
		}
	}
	defaults := tree{"upgrade": upgradeStrategy{1, 1}, "unreachableStrategy": unreachableStrategy{}}
	if slices.ContainsFunc(children(pod, "volumes"), func(v tree) bool { return v["persistent"] != nil }) {
		defaults = tree{"upgrade": upgradeStrategy{0, 0.5}, "unreachableStrategy": "disabled"}
	}
	for key, value := range defaults {
		if scheduling := child(pod, "scheduling"); scheduling[key] == nil {
			scheduling[key] = value
		}
	}
}

func (p podSpec) asApp() *app {
	plan := p.Scheduling
	a := &app{
		ID: canonicalID(p.ID), Role: p.Role, Instances: p.Scaling.Instances, Container: &container{Type: "MESOS", Docker: &docker{}},
		CPUs: p.ExecutorResources.CPUs, Mem: p.ExecutorResources.Mem, Disk: p.ExecutorResources.Disk,
		BackoffSeconds: int(plan.Backoff.Backoff), BackoffFactor: plan.Backoff.BackoffFactor, MaxLaunchDelaySeconds: new(int(plan.Backoff.MaxLaunchDelay)),
		UpgradeStrategy: plan.Upgrade, KillSelection: plan.KillSelection, UnreachableStrategy: plan.UnreachableStrategy,
		AcceptedResourceRoles: plan.Placement.AcceptedResourceRoles,
	}
	allFinish := !slices.ContainsFunc(p.Containers, func(c podContainer) bool { return !c.finishes() })
	for _, c := range p.Containers {
		a.CPUs, a.Mem, a.Disk = math.Round((a.CPUs+c.Resources.CPUs)*1e6)/1e6, a.Mem+c.Resources.Mem, a.Disk+c.Resources.Disk
		a.Container.Docker.Image = cmp.Or(a.Container.Docker.Image, c.Image.ID)
		if allFinish || !c.finishes() {
			a.Cmd += c.words() + " "
		}
		if c.HealthCheck != nil && a.HealthChecks == nil {
			c.HealthCheck.Protocol = "COMMAND"
			a.HealthChecks = []healthCheck{c.HealthCheck.healthCheck}
		}
	}
	for _, c := range plan.Placement.Constraints {
		a.Constraints = append(a.Constraints, []string{c.FieldName, c.Operator, c.Value})
	}
	for _, v := range p.Volumes {
		if v.Persistent != nil {
			a.Container.Volumes = append(a.Container.Volumes, volume{ContainerPath: v.Name, Persistent: v.Persistent})
		}
	}
	return a
}

func (p podSpec) validate(found *problems) {
	found.addIf(!strings.HasPrefix(p.ID, "/"), "/id", "Path needs to be absolute")
	onHost := slices.ContainsFunc(p.Networks, func(n network) bool { return n.Mode == modeHost })
	found.addIf(slices.ContainsFunc(p.Networks, func(n network) bool { return n.Mode == modeContainer && n.Name == "" }),
		"/networks", "Network name must be specified when container network is selected.")
	for name, value := range p.Environment {
		var reference struct{ Secret string }
		found.addIf(json.Unmarshal(value, &reference) == nil && p.Secrets[reference.Secret] == nil, "/environment/"+name+"/secret", "references an undefined secret")
	}
	containers, endpoints, volumes := map[string]bool{}, map[string]string{}, map[string]bool{}
	for _, v := range p.Volumes {
		if volumes[v.Name] = true; v.Persistent != nil {
			expectZero(p.Scheduling.Upgrade.MaximumOverCapacity, "/upgrade/maximumOverCapacity", found)
		}
	}
	for i, c := range p.Containers {
		at := fmt.Sprintf("/containers(%d)", i)
		found.addIf(containers[c.Name], "/containers", "container names must be unique")
		containers[c.Name] = true
		for j, e := range c.Endpoints {
			found.addIf(endpoints[e.Name] != "", "/", "endpoint names nust be unique across all containers")
			found.addIf(onHost && e.ContainerPort != nil, fmt.Sprintf("%s/endpoints(%d)/containerPort", at, j), "is not allowed when using host-mode networking")
			endpoints[e.Name] = c.Name
		}
		for j, mount := range c.VolumeMounts {
			found.addIf(!volumes[mount.Name], fmt.Sprintf("%s/volumeMounts(%d)/name", at, j), "Referenced Volume in VolumeMount should exist")
		}
		if check := c.HealthCheck; check != nil && check.HTTP.Endpoint != "" {
			found.addIf(endpoints[check.HTTP.Endpoint] != c.Name, at+"/healthCheck/http/endpoint", "contained in the container endpoints")
		}
	}
}

// breaksLauncher reports an endpoint that Marathon cannot describe to Mesos.
func (p podSpec) breaksLauncher() bool {
	for _, c := range p.Containers {
		for _, e := range c.Endpoints {
			if e.ContainerPort == nil && (len(p.Networks) == 0 || p.Networks[0].Mode != modeHost) {
				return true
			}
		}
	}
	return false
}

// podConfiguration returns all of a pod whose change restarts it.
func podConfiguration(a *app) string {
	pod := convert[tree](a.Pod)
	drop(pod, "scaling", "executorResources", "legacySharedCgroups")
	drop(child(pod, "scheduling"), "killSelection", "unreachableStrategy")
	return a.Role + string(encode(pod))
}
