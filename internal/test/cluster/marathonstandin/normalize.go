package marathonstandin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// readApp turns a request's JSON into the definition that Marathon would store, short of service ports and versions.
func (s *Server) readApp(body tree, method string) (*app, refusal) {
	var found problems
	read := appShape.read(body, "", &found)
	if len(found) > 0 {
		return nil, new(reply(http.StatusUnprocessableEntity, errorBody{Message: "Invalid JSON", Details: found}))
	}
	a := convert[*app](read)
	if refused := invalid(checkOldSpellings(a)); refused != nil {
		return nil, refused
	}
	if message := unconvertible(a); message != "" {
		return nil, new(refuse(http.StatusInternalServerError, "%s", message))
	}

	namedPorts := len(a.PortDefinitions) > 0
	translateDownloads(a)
	s.translateNetworks(a)
	s.translatePorts(a)
	// A PUT refuses what a POST drops.
	resident := a.resident() || (a.Residency != nil && method != http.MethodPost)
	s.fillDefaults(a)
	if namedPorts || a.mappings() != nil {
		defaultPortIndexes(a)
	}
	if refused := invalid(s.validate(a, resident)); refused != nil {
		return nil, refused
	}
	// A PUT is normalized twice, and the second pass sees the port that the first added.
	if (method != http.MethodPost || s.release == Version015) && len(a.PortDefinitions) > 0 {
		defaultPortIndexes(a)
	}
	s.discardUnstored(a)
	orderSets(a)
	return a, nil
}

func invalid(found problems) refusal {
	if len(found) == 0 {
		return nil
	}
	return new(reply(http.StatusUnprocessableEntity, errorBody{Message: "Object is not valid", Details: found}))
}

var archiveSuffixes = []string{".tar", ".tar.bz2", ".tar.xz", ".gz", ".tgz", ".tbz2", ".txz", ".zip"}

func translateDownloads(a *app) {
	for _, uri := range a.URIs {
		path := uri
		if parsed, err := url.Parse(uri); err == nil {
			path = parsed.Path
		}
		archive := slices.ContainsFunc(archiveSuffixes, func(suffix string) bool { return strings.HasSuffix(path, suffix) })
		a.Fetch = append(a.Fetch, download{URI: uri, Extract: archive})
	}
	a.URIs = nil
}

func (s *Server) translateNetworks(a *app) {
	var dockerNetwork string
	if d := a.docker(); d != nil {
		if a.Container.PortMappings == nil {
			a.Container.PortMappings = d.PortMappings
		}
		dockerNetwork, d.Network, d.PortMappings = d.Network, "", nil
	}
	address := cmp.Or(a.IPAddress, &ipAddress{})
	switch {
	case len(a.Networks) > 0:
	case dockerNetwork == "BRIDGE", dockerNetwork == "" && address.NetworkName == bridgeName:
		a.Networks = []network{{Mode: modeBridge, Labels: address.Labels}}
	case dockerNetwork == "USER", dockerNetwork == "" && a.IPAddress != nil:
		a.Networks = []network{{Mode: modeContainer, Name: address.NetworkName, Labels: address.Labels}}
	default:
		a.Networks = []network{{Mode: modeHost}}
	}
	for i, n := range a.Networks {
		if n.Mode == modeContainer {
			a.Networks[i].Name = cmp.Or(n.Name, s.options.DefaultNetwork)
		}
	}
	if a.Container == nil && a.Networks[0].Mode != modeHost {
		a.Container = &container{Type: "MESOS", Volumes: []volume{}}
	}
	if len(address.Discovery.Ports) > 0 {
		a.Container.PortMappings = nil
	}
	for _, port := range address.Discovery.Ports {
		a.Container.PortMappings = append(a.Container.PortMappings,
			portMapping{ContainerPort: port.Number, Name: port.Name, Protocol: port.Protocol, Labels: port.Labels})
	}
	a.IPAddress = nil
}

func (s *Server) translatePorts(a *app) {
	if a.PortDefinitions == nil && a.Ports != nil {
		a.PortDefinitions = []portDefinition{}
		for _, port := range a.Ports {
			a.PortDefinitions = append(a.PortDefinitions, portDefinition{Port: port, Protocol: "tcp"})
		}
	}
	a.Ports = nil
	defaultName := "default"
	if s.release == Version015 {
		defaultName = ""
	}

	if a.Networks[0].Mode == modeHost {
		if a.PortDefinitions == nil {
			a.PortDefinitions = []portDefinition{{Name: defaultName, Protocol: "tcp"}}
		}
		if a.Container != nil {
			a.Container.PortMappings = nil
		}
		return
	}
	mappings := a.Container.PortMappings
	if mappings == nil {
		mappings = []portMapping{{Name: defaultName, Protocol: "tcp", Labels: labels{}}}
	}
	for len(mappings) < len(a.PortDefinitions) {
		mappings = append(mappings, portMapping{Protocol: "tcp", Labels: labels{}})
	}
	for i := range mappings {
		if a.Networks[0].Mode == modeBridge && mappings[i].HostPort == nil {
			mappings[i].HostPort = new(0)
		}
	}
	a.Container.PortMappings, a.PortDefinitions, a.RequirePorts = mappings, nil, false
}

func (s *Server) fillDefaults(a *app) {
	a.ID = canonicalID(a.ID)
	for i, dependency := range a.Dependencies {
		a.Dependencies[i] = canonicalID(dependency)
	}
	launchDelay := 300
	if s.release == Version015 {
		launchDelay = 3600
	}
	a.MaxLaunchDelaySeconds = cmp.Or(a.MaxLaunchDelaySeconds, &launchDelay)
	s.fillRole(a)

	strategy := upgradeStrategy{MaximumOverCapacity: 1, MinimumHealthCapacity: 1}
	if a.resident() || a.hasExternalVolume() {
		strategy = upgradeStrategy{MinimumHealthCapacity: 0.5}
	}
	a.UpgradeStrategy = cmp.Or(a.UpgradeStrategy, &strategy)

	a.Residency = nil
	unreachable := encode(unreachableStrategy{})
	if a.resident() {
		a.Residency = json.RawMessage(`{"relaunchEscalationTimeoutSeconds":3600,"taskLostBehavior":"WAIT_FOREVER"}`)
		unreachable = encode("disabled")
	}
	if a.UnreachableStrategy == nil {
		a.UnreachableStrategy = unreachable
	} else if given := a.unreachable(); given != nil {
		a.UnreachableStrategy = encode(given)
	}
	for _, v := range a.persistentVolumes() {
		if v.Persistent.ProfileName != "" {
			v.Persistent.Type = cmp.Or(v.Persistent.Type, "mount")
		}
		v.Persistent.Type = cmp.Or(v.Persistent.Type, "root")
	}
}

func defaultPortIndexes(a *app) {
	for i, check := range a.HealthChecks {
		if check.lacksPort() {
			a.HealthChecks[i].PortIndex = new(0)
		}
	}
}

// discardUnstored drops what Marathon accepts but has no place for.
func (s *Server) discardUnstored(a *app) {
	for i := range a.HealthChecks {
		check := &a.HealthChecks[i]
		ignores1xx := s.release == Version015 && check.IgnoreHTTP1xx != nil && *check.IgnoreHTTP1xx
		check.IgnoreHTTP1xx = nil
		if check.runByMarathon() {
			check.DelaySeconds = 15
		}
		switch check.Protocol {
		case "HTTP", "HTTPS":
			check.IgnoreHTTP1xx = &ignores1xx
		case "TCP", "MESOS_TCP":
			check.Path = ""
		case "COMMAND":
			check.Path, check.Port, check.PortIndex = "", nil, nil
		}
	}
	if d := a.docker(); a.usesDockerEngine() {
		a.Container.LinuxInfo, d.PullConfig = nil, nil
	} else if d != nil {
		d.Privileged = false
	}
}

func orderSets(a *app) {
	a.AcceptedResourceRoles = asSet(a.AcceptedResourceRoles)
	a.Constraints = asSet(a.Constraints)
	a.Dependencies = asSet(a.Dependencies)
	a.HealthChecks = asSet(a.HealthChecks)
	for i, check := range a.ReadinessChecks {
		a.ReadinessChecks[i].ReadyCodes = asSet(check.ReadyCodes)
	}
	for _, v := range a.persistentVolumes() {
		v.Persistent.Constraints = asSet(v.Persistent.Constraints)
	}
}

// asSet sorts downwards, so that a client that relies on its own order, or on an ascending one, is found out.
func asSet[T any](items []T) []T {
	slices.SortFunc(items, func(a, b T) int { return bytes.Compare(encode(b), encode(a)) })
	return slices.CompactFunc(items, func(a, b T) bool { return bytes.Equal(encode(a), encode(b)) })
}
