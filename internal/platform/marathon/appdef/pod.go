package appdef

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// ParsePod reads one pod, also from the answer of GET /v2/pods/{id}::status.
func ParsePod(documents []definition.Document) (app.Spec, error) {
	if len(documents) == 0 {
		return app.Spec{}, &definition.Error{Message: "the definition holds no pod", Empty: true}
	}
	if len(documents) > 1 {
		return app.Spec{}, documents[1].Errorf(nil, "a definition holds one pod; give each a resource of its own")
	}
	document := documents[0]
	if root := definition.At[object](document.Root); !IsPod(root) && IsPod(definition.At[object](root, "spec")) {
		document = document.Sub(definition.Fields("spec"))
	}
	root, isObject := document.Root.(object)
	switch {
	case !isObject:
		return app.Spec{}, document.Errorf(nil, "a Marathon pod must be a mapping, not %s", definition.TypeName(document.Root))
	case !IsPod(root):
		return app.Spec{}, document.Errorf(definition.Fields("containers"), "is required in a pod; an app or a group needs appdeploy_marathon_app")
	}
	var p parser
	id := p.ownID(document, group{id: "/"})
	if id == "" {
		return app.Spec{}, errors.Join(p.faults...)
	}
	if !strings.HasPrefix(definition.At[string](root, "id"), "/") {
		p.refuse(document, definition.Fields("id"), "of a pod must be absolute: write %s", id)
	} else if err := CheckPodID(id); err != nil {
		p.refuse(document, definition.Fields("id"), "%v", err)
	}
	source := maps.Clone(root)
	source["id"] = id
	delete(source, "version")

	var r reader
	normal := r.normalize(source)
	if p.report(&r, document, id); len(p.faults) > 0 {
		return app.Spec{}, errors.Join(p.faults...)
	}
	return app.Spec{Objects: []app.Object{{Key: id, Source: source, Normal: normal, Origin: document}}, Warnings: p.warnings}, nil
}

// normalizePod follows Marathon's PodNormalization.
func (r *reader) normalizePod(written object) object {
	tree := r.Read(podType, written)
	dropOwnLabels(tree)
	if tree["scaling"] == nil {
		tree["scaling"] = object{"kind": "fixed", "instances": number("1")}
	}
	r.discard(definition.At[object](tree, "scaling"), definition.Fields("scaling", "maxInstances"), nil)
	for i, volume := range definition.Objects(tree, "volumes") {
		r.keepFirstKind(volume, definition.Fields("volumes").Index(i), []string{"persistent", "host", "secret"})
	}
	// After a wrong type, the rules between fields would only report what follows from it.
	if len(r.Faults) == 0 {
		r.validatePod(tree)
	}
	for i, container := range definition.Objects(tree, "containers") {
		r.discard(container, definition.Fields("containers").Index(i).Field("check"), nil)
	}
	for _, endpoint := range endpointsOf(tree) {
		// Only on a container network does an endpoint without a hostPort get none.
		if networkMode(tree) != modeContainer && intAt(endpoint, "hostPort") == 0 {
			delete(endpoint, "hostPort")
		}
	}
	scheduling := definition.At[object](tree, "scheduling")
	if definition.Equal(scheduling["upgrade"], defaultUpgradeStrategy(tree)) {
		delete(scheduling, "upgrade")
	}
	if IsResident(tree) {
		delete(scheduling, "unreachableStrategy")
	}
	podType.Shorten(tree)
	return tree
}

func endpointsOf(pod object) (endpoints []object) {
	for _, container := range definition.Objects(pod, "containers") {
		endpoints = append(endpoints, definition.Objects(container, "endpoints")...)
	}
	return endpoints
}

// validatePod follows Marathon's PodsValidation. As for an app, what depends on a server's flags is left to Admission.
func (r *reader) validatePod(tree object) {
	containers, taken := definition.Objects(tree, "containers"), map[string]bool{}
	r.refuseIf(len(containers) == 0, definition.Fields("containers"), "must hold at least one container")
	r.validateNetworks(tree)
	r.requireSecrets(tree, tree, nil, "environment")
	mounted := map[definition.Node]bool{}
	for i, container := range containers {
		path := definition.Fields("containers").Index(i)
		r.requireUnique(taken, "container", container, path, "name")
		r.validatePodContainer(tree, container, path)
		for j, endpoint := range definition.Objects(container, "endpoints") {
			for _, key := range []string{"name", "containerPort", "hostPort"} {
				r.requireUnique(taken, "endpoint", endpoint, path.Field("endpoints").Index(j), key)
			}
			r.validateEndpoint(tree, endpoint, path.Field("endpoints").Index(j))
		}
		for j, mount := range definition.Objects(container, "volumeMounts") {
			mounted[mount["name"]] = true
			r.refuseIf(!hasNamed(tree, "volumes", mount["name"]), path.Field("volumeMounts").Index(j).Field("name"), "names none of the pod's volumes")
		}
	}
	for i, volume := range definition.Objects(tree, "volumes") {
		path := definition.Fields("volumes").Index(i)
		r.requireUnique(taken, "volume", volume, path, "name")
		r.requireSecret(tree, volume, path)
		r.refuseIf(!mounted[volume["name"]], path, "must be in the volumeMounts of at least one container")
		if volume["persistent"] != nil {
			r.validatePersistent(volume, path)
		}
	}
	r.validateScheduling(tree)
}

// requireUnique refuses a name or a port that another of its kind has. Port 0 asks for any free one.
func (r *reader) requireUnique(taken map[string]bool, kind string, item object, path definition.Path, key string) {
	if value := item[key]; value != nil && value != number("0") {
		text := kind + " " + key + " " + definition.Canonical(value)
		r.refuseIf(taken[text], path.Field(key), "must be unique in the pod, and an earlier %s has the same", kind)
		taken[text] = true
	}
}

func hasNamed(parent object, list string, name definition.Node) bool {
	return secrets.HasPlaceholder(definition.At[string](name)) ||
		slices.ContainsFunc(definition.Objects(parent, list), func(item object) bool { return item["name"] == name })
}

func (r *reader) validatePodContainer(tree, container object, path definition.Path) {
	r.requireSecrets(tree, container, path, "environment")
	r.requireSecret(tree, definition.At[object](container, "image", "pullConfig"), path.Field("image", "pullConfig"))
	r.validateCommand(container, path)
	limits := definition.At[object](container, "resourceLimits")
	r.refuseIf(len(limits) > 0 && tree["legacySharedCgroups"] == true, path.Field("resourceLimits"), "may not be set together with legacySharedCgroups")
	for name, value := range limits {
		_, limited := value.(number)
		r.refuseIf(limited && floatAt(limits, name) < floatAt(container, "resources", name), path.Field("resourceLimits", name), "must be at least resources.%s", name)
	}

	check := definition.At[object](container, "healthCheck")
	if check == nil {
		return
	}
	path = path.Field("healthCheck")
	kinds := slices.DeleteFunc([]string{"http", "tcp", "exec"}, func(kind string) bool { return check[kind] == nil })
	r.refuseIf(len(kinds) != 1, path, "needs exactly one of http, tcp and exec")
	r.validateCommand(check, path)
	for _, kind := range kinds {
		name := definition.At[object](check, kind)["endpoint"]
		r.refuseIf(name != nil && !hasNamed(container, "endpoints", name), path.Field(kind, "endpoint"), "names none of this container's endpoints")
	}
	r.requireTimeoutBelowInterval(podHealthCheck, check, path)
}

func (r *reader) validateCommand(parent object, path definition.Path) {
	if command := definition.At[object](parent, "exec", "command"); command["shell"] != nil {
		r.discard(command, path.Field("exec", "command", "argv"), nil)
	} else if command != nil && command["argv"] == nil {
		r.Refuse(path.Field("exec", "command"), "needs shell or argv")
	}
}

func (r *reader) validateEndpoint(tree, endpoint object, path definition.Path) {
	networks, mapped := definition.Objects(tree, "networks"), endpoint["containerPort"] != nil
	r.refuseIf(len(networks) > 0 && networkMode(tree) == modeHost && mapped, path.Field("containerPort"), "is not allowed on the host's network; use hostPort")
	r.refuseIf(networkMode(tree) == modeContainer && !mapped, path.Field("containerPort"), "is required on a container network")
	protocols := definition.At[nodes](endpoint, "protocol")
	r.refuseIf(len(protocols) > 2 || len(protocols) == 2 && protocols[0] == protocols[1], path.Field("protocol"), "names a protocol twice")
	if message := networkNamesFault(endpoint, networks); message != "" {
		r.Refuse(path.Field("networkNames"), "%s", message)
	}
}

func (r *reader) validateScheduling(tree object) {
	scheduling, path := definition.At[object](tree, "scheduling"), definition.Fields("scheduling")
	for i, constraint := range definition.Objects(scheduling, "placement", "constraints") {
		parts := nodes{constraint["fieldName"], constraint["operator"]}
		if constraint["value"] != nil {
			parts = append(parts, constraint["value"])
		}
		if message := constraintFault(parts); message != "" {
			r.Refuse(path.Field("placement", "constraints").Index(i), "%s", message)
		}
	}
	overlaps := floatAt(scheduling, "upgrade", "maximumOverCapacity") > 0
	r.refuseIf(IsResident(tree) && overlaps, path.Field("upgrade", "maximumOverCapacity"), "must be 0 with a persistent volume, and is 1 if it is left out")
	r.validateUnreachable(tree)
}

// CheckLaunchable refuses a pod that Marathon accepts and then cannot launch. Its PortDiscovery throws on such an
// endpoint, after which it launches nothing for anyone, even once the pod is deleted.
func CheckLaunchable(normal definition.Object) error {
	const harm = "Marathon accepts such a pod, and then stops launching every app and pod in the cluster"
	for i, container := range definition.Objects(normal, "containers") {
		for j, endpoint := range definition.Objects(container, "endpoints") {
			path := definition.Fields("containers").Index(i).Field("endpoints").Index(j)
			switch {
			case normal["networks"] == nil:
				return errors.New("networks: is required, since the pod has " + path.String() + `. Add "networks": [{"mode": "host"}], or another network. ` + harm)
			case networkMode(normal) != modeHost && endpoint["containerPort"] == nil:
				return errors.New(path.Field("containerPort").String() + ": is required outside the host's network. " + harm)
			}
		}
	}
	return nil
}
