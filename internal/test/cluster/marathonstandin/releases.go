package marathonstandin

import (
	"maps"
	"slices"
)

var (
	appKeysAfter015 = []string{
		"check", "executorResources", "gpus", "killSelection", "networks", "portDefinitions", "readinessChecks",
		"residency", "secrets", "taskKillGracePeriodSeconds", "tty", "unreachableStrategy",
	}
)

func drop(from tree, keys ...string) {
	for _, key := range keys {
		delete(from, key)
	}
}

func child(of tree, key string) tree {
	found, _ := of[key].(tree)
	return found
}

func children(of tree, key string) []tree {
	items, _ := of[key].([]any)
	var found []tree
	for _, item := range items {
		if object, ok := item.(tree); ok {
			found = append(found, object)
		}
	}
	return found
}

// dropUnknownKeys removes from a request what the release being played has never heard of.
func (s *Server) dropUnknownKeys(body tree) {
	if s.release != Version111 {
		drop(body, "resourceLimits")
	}
	if !s.hasRoles() {
		drop(body, "role")
	}
	if s.release != Version015 {
		return
	}
	drop(body, appKeysAfter015...)
	drop(child(body, "container"), "portMappings", "linuxInfo")
	for _, mapping := range children(child(child(body, "container"), "docker"), "portMappings") {
		drop(mapping, "name", "labels")
	}
}

// printApp gives a definition in the syntax of the release being played.
func (s *Server) printApp(a *app) tree {
	printed := convert[tree](a)
	switch s.release {
	case Version19, Version111:
		printed["role"] = s.roleOf(a)
	case Version015:
		printOldSyntax(a, printed)
	case Version18:
	}
	return printed
}

func printOldSyntax(a *app, printed tree) {
	ports, uris := []int{}, []string{}
	for _, port := range a.servicePorts() {
		ports = append(ports, *port)
	}
	for _, d := range a.Fetch {
		uris = append(uris, d.URI)
	}
	printed["ports"], printed["uris"] = ports, uris
	for _, key := range []string{"cmd", "args", "user", "container", "acceptedResourceRoles", "ipAddress"} {
		if printed[key] == nil {
			printed[key] = nil
		}
	}
	for _, key := range []string{"constraints", "fetch", "storeUrls", "healthChecks", "dependencies"} {
		if printed[key] == nil {
			printed[key] = []any{}
		}
	}
	if printed["env"] == nil {
		printed["env"] = tree{}
	}
	for _, check := range children(printed, "healthChecks") {
		drop(check, "ipProtocol", "delaySeconds")
		check["ignoreHttp1xx"] = check["ignoreHttp1xx"] == true
	}

	container := child(printed, "container")
	mappings := children(container, "portMappings")
	switch docker, n := child(container, "docker"), a.Networks[0]; {
	case n.Mode == modeBridge && docker != nil:
		for _, mapping := range mappings {
			drop(mapping, "name", "labels")
		}
		docker["network"], docker["portMappings"] = "BRIDGE", container["portMappings"]
	case n.Mode == modeHost && docker != nil:
		docker["network"] = "HOST"
	case n.Mode == modeContainer:
		discovered := []tree{}
		for _, mapping := range mappings {
			if mapping["name"] != nil {
				discovered = append(discovered, tree{"number": mapping["containerPort"], "name": mapping["name"], "protocol": mapping["protocol"]})
			}
		}
		printed["ports"] = []int{}
		printed["ipAddress"] = tree{"groups": []any{}, "labels": tree{}, "networkName": n.Name, "discovery": tree{"ports": discovered}}
	}
	drop(container, "portMappings")
	drop(printed, appKeysAfter015...)
}

// merge lays a partial update over a stored definition. A key replaces the whole top-level value, and null keeps it.
func (s *Server) merge(stored *app, update tree) tree {
	merged := convert[tree](stored)
	if s.hasRoles() {
		merged["role"] = s.roleOf(stored)
	}
	drop(merged, "executorResources", "resourceLimits", "residency")
	maps.DeleteFunc(update, func(_ string, value any) bool { return value == nil })
	if uris, _ := update["uris"].([]any); len(uris) > 0 || (s.release == Version015 && uris != nil) {
		drop(merged, "fetch")
	}
	if update["ports"] != nil || update["ipAddress"] != nil {
		drop(merged, "portDefinitions")
	}
	oldNetwork := child(child(update, "container"), "docker")["network"] != nil || update["ipAddress"] != nil
	if oldNetwork || (s.release == Version015 && update["container"] != nil) {
		drop(merged, "networks")
	}
	maps.Copy(merged, update)
	return merged
}

// onlyNamesVersion reports whether an update holds nothing but a version to go back to, and perhaps the id.
func onlyNamesVersion(update tree) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(update)), func(key string) bool {
		return update[key] != nil && key != "id" && key != "version"
	})
}
