package appdef

import (
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
	"terraform-provider-appdeploy/internal/secrets"
)

// repairSource returns what the user wrote, with only the repairs that both POST and PUT need.
func repairSource(written, normal object) object {
	source := definition.CloneObject(written)
	for _, key := range outputKeys {
		delete(source, key)
	}
	if IsPod(source) {
		return source
	}
	if len(definition.Objects(source, "fetch")) > 0 {
		delete(source, "uris")
	}
	trimConstraints(source)
	if !IsResident(normal) {
		delete(source, "residency")
	} else if _, timed := source["unreachableStrategy"].(object); timed {
		delete(source, "unreachableStrategy") // Marathon 1.4.0 printed one for resident apps, which later releases refuse
	}
	// Servers before 1.5 print an empty discovery, which later ones refuse in a DOCKER container.
	if len(definition.At[nodes](source, "ipAddress", "discovery", "ports")) == 0 {
		delete(definition.At[object](source, "ipAddress"), "discovery")
	}
	for _, check := range definition.Objects(source, "healthChecks") {
		if lacksPort(check) {
			check["portIndex"] = number("0")
		}
	}
	ports := slices.Concat(definition.Objects(source, "portDefinitions"), definition.Objects(source, "container", "portMappings"), definition.Objects(source, "container", "docker", "portMappings"))
	for _, entry := range ports {
		if entry["protocol"] == protocolBothOld {
			entry["protocol"] = protocolBoth
		}
	}
	return source
}

// CreateBody returns the request that makes an app on a server.
func CreateBody(wanted app.Object, server Server, values secrets.Values) definition.Object {
	body := maps.Clone(wanted.Source)
	modern := body["networks"] != nil || definition.At[object](body, "container")["portMappings"] != nil
	if server.Version.before(v1_5) && modern && !IsPod(body) || server.Version.before(v1_0) && body["portDefinitions"] != nil {
		setNetworking(body, wanted.Normal, server.Version)
	}
	if body["networks"] != nil {
		delete(body, "ipAddress") // It holds only groups, which a server that knows networks does not store.
	}
	body = values.Fill(body)
	markSecrets(body, wanted.Normal)
	return body
}

// setNetworking replaces all that a request says about ports and networks by what a normal form says.
func setNetworking(body, normal object, server Version) {
	if server.before(v1_5) {
		normal = legacyNetworking(normal, server)
	}
	for _, key := range networkingKeys {
		copyKey(body, normal, key)
	}
}

func copyKey(target, source object, key string) {
	if target[key] = source[key]; source[key] == nil {
		delete(target, key)
	}
}

// Update is a change to a live app.
type Update struct {
	Live     Live
	From, To app.Object
	// Ignore holds the paths that keep their live values.
	Ignore  []definition.Path
	Secrets secrets.Values
}

// target returns the normal form that the server is to hold, with the secrets in it.
func (u Update) target() (object, ServerDefaults) {
	_, defaults := u.Live.withoutServerDefaults(u.From)
	target := u.Secrets.Fill(defaults.next(u.From, u.To, defaults.current(u.From)))
	return WithValuesAt(target, u.Live.normal, u.Ignore), defaults
}

// ReplacingBody returns the request that replaces the whole definition. It is what the user wrote, except where
// the server's defaults and other owners' values have to be kept.
func (u Update) ReplacingBody() definition.Object {
	target, defaults := u.target()
	body := CreateBody(u.To, u.Live.server, u.Secrets)
	written := u.Secrets.Fill(defaults.stored(storedForm(u.To.Source, 0, nil)))
	for _, key := range differingKeys(written, target) {
		switch {
		case slices.Contains(networkingKeys, key) && !IsPod(body):
			setNetworking(body, target, u.Live.server.Version)
		case key == "fetch":
			delete(body, "uris")
			fallthrough
		default:
			copyKey(body, target, key)
		}
	}
	if u.Live.server.Version.before(v1_4) {
		spellOutRemovals(body, u.Live.normal, target)
		if body["labels"] == nil && u.Live.secretMark() != "" {
			body["labels"] = object{}
		}
	}
	markSecrets(body, u.To.Normal) // again, since ignored labels are the live ones
	if token := u.Live.RestartToken(); token != "" {
		setLabel(body, RestartLabel, token)
	}
	return body
}

// spellOutRemovals sends a default for each removed key. Before 1.4 every PUT merges, so an absent key keeps its value.
func spellOutRemovals(body, live, target object) {
	for _, key := range differingKeys(live, target) {
		member := appType.Fields[key]
		switch {
		case body[key] != nil, key == "fetch" && len(definition.At[nodes](body, "uris")) > 0:
		case slices.Contains(networkingKeys, key) && key != "requirePorts":
		case target[key] != nil:
			body[key] = target[key]
		case key == "upgradeStrategy":
			body[key] = defaultUpgradeStrategy(target)
		case member.Default != nil:
			body[key] = member.Default
		case member.Kind == schema.Map:
			body[key] = object{}
		case member.Kind == schema.List || member.Kind == schema.Set:
			body[key] = nodes{}
		}
	}
}

// MergingBody returns the request that changes the count and nothing that would restart a task.
// It repeats the two keys that a merge would otherwise erase.
func (u Update) MergingBody() definition.Object {
	target, _ := u.target()
	return withValues(object{}, object{
		"instances":         target["instances"],
		"executorResources": target["executorResources"],
		"resourceLimits":    u.Live.normal["resourceLimits"],
	})
}

// Holds reports whether the live app is what a request asked for. For a merging request only the count is compared.
func (l Live) Holds(request definition.Object, merging bool) bool {
	if merging {
		return definition.Equal(request["instances"], l.normal["instances"])
	}
	sent := app.Object{Source: request, Normal: storedForm(request, 0, nil)}
	projected, _ := l.Project(sent)
	return definition.Equal(projected, sent.Normal) && definition.At[string](request, "labels", RestartLabel) == l.RestartToken()
}

// ConfidentialLabel holds the secrets.Paths of an app that has write-only secrets. It is never compared, and
// changes only in a request that replaces the definition, and so restarts the app anyway.
const ConfidentialLabel = "APPDEPLOY_CONFIDENTIAL"

// markSecrets gives a request the label, if the normal form that it stands for has placeholders.
func markSecrets(body, normal object) {
	if paths := secrets.PathsOf(normal); len(paths) > 0 {
		setLabel(body, ConfidentialLabel, paths.Mark())
	}
}

// setLabel copies the labels, which a request may share with the user's definition.
func setLabel(body object, name, value string) {
	labels := object{}
	maps.Copy(labels, definition.At[object](body, "labels"))
	labels[name] = value
	body["labels"] = labels
}

func dropOwnLabels(tree object) {
	labels := definition.At[object](tree, "labels")
	delete(labels, RestartLabel)
	if delete(labels, ConfidentialLabel); len(labels) == 0 {
		delete(tree, "labels")
	}
}

func (l Live) secretMark() string {
	return definition.At[string](l.printed, "labels", ConfidentialLabel)
}

// WithoutSecrets returns a normal form of the live app with placeholders where its label says that secrets are.
func (l Live) WithoutSecrets(normal definition.Object) definition.Object {
	return secrets.ReadMark(l.secretMark()).Hide(normal, definition.At[string](normal, "id"))
}

// RestoringBody returns the request that makes the live app again, once it has been deleted.
func (l Live) RestoringBody() definition.Object {
	return repairSource(l.printed, l.normal)
}

// ExecutorBody returns the merging request that gives back the executorResources which a replacing request has lost,
// or nil if that had none.
func (u Update) ExecutorBody() definition.Object {
	target, _ := u.target()
	if target["executorResources"] == nil {
		return nil
	}
	return withValues(object{}, object{"executorResources": target["executorResources"], "resourceLimits": target["resourceLimits"]})
}
