package yarnfile

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/secrets"
)

// Live is the Yarnfile that a running master holds.
type Live struct {
	// answer is the server's own spelling, which an upgrade has to repeat.
	answer definition.Object
	normal definition.Object
	// Shared names the settings of the service that its components inherit.
	Shared []string
}

// ReadLive reads the answer for a running service. It ignores the fields that a newer server adds.
func ReadLive(answer []byte) (Live, error) {
	tree, err := definition.Unmarshal(answer)
	object, isMapping := tree.(definition.Object)
	if !isMapping {
		return Live{}, errors.Join(errors.New("YARN's answer is no Yarnfile"), err)
	}
	reader := schema.Reader{Lenient: true}
	live := Live{answer: object, normal: reader.Read(serviceType, object)}
	live.Shared = slices.Sorted(maps.Keys(settingNames(live.normal)))
	// The components hold all that they inherited. The service's own copies are out of date after an upgrade.
	keepMasterSettings(live.normal)
	dropDefaults(live.normal)
	definition.Put(live.normal, "version", plainVersion(definition.At[string](live.normal, "version")))
	return live, nil
}

// Definition returns a short Yarnfile for an import. lifetime is the one given at launch: the answer's counts down.
func (l Live) Definition(lifetime int64) definition.Object {
	service := definition.CloneObject(l.normal)
	delete(service, "lifetime")
	if lifetime > 0 {
		service["lifetime"] = definition.Int(lifetime)
	}
	return service
}

// WithDrift returns declared with what has changed on the server. staleLinks says that the master still shows the
// quicklinks from before an upgrade, as it does until it restarts.
func (l Live) WithDrift(declared definition.Object, tokens Tokens, staleLinks bool) definition.Object {
	service := definition.CloneObject(l.normal)
	definition.Put(service, "version", declared["version"])
	// A queue may impose a lifetime, so only the loss of one counts.
	if l.answer["lifetime"] == definition.Int(-1) {
		delete(service, "lifetime")
	} else {
		definition.Put(service, "lifetime", declared["lifetime"])
	}

	links := quicklinks(service)
	for label, link := range quicklinks(declared) {
		if expanded, exists := links[label].(string); exists && tokens.withName(nameOf(service)).expandsTo(definition.At[string](link), expanded) {
			links[label] = link
		}
	}
	if staleLinks {
		definition.Put(service, "quicklinks", definition.Clone(declared["quicklinks"]))
	}

	// A decommissioned instance already shows as a lower count, so the list itself is not drift.
	written := componentsByName(declared)
	for _, component := range components(service) {
		definition.Put(component, "decommissioned_instances", written[nameOf(component)]["decommissioned_instances"])
	}
	return service
}

// WithLiveCounts returns declared with the live counts, for when nothing else can be compared.
func (l Live) WithLiveCounts(declared definition.Object) definition.Object {
	service, running := definition.CloneObject(declared), componentsByName(l.normal)
	for _, component := range components(service) {
		if count := running[nameOf(component)]["number_of_containers"]; count != nil && component["number_of_containers"] != nil {
			component["number_of_containers"] = count
		}
	}
	return service
}

// WithLiveOverrides is WithLiveCounts with the live values of what the components set themselves. It is for a Yarnfile
// that includes another service: YARN shows that one's settings mixed in, and never by themselves.
func (l Live) WithLiveOverrides(declared definition.Object) definition.Object {
	service, running := l.WithLiveCounts(declared), componentsByName(l.normal)
	for _, component := range slices.DeleteFunc(components(service), isInclusion) {
		definition.WalkStrings(definition.Clone(component), func(path definition.Path, _ string) {
			if live, found := definition.Get(running[nameOf(component)], path); found && slices.Contains(upgradable, path[0].Field) {
				definition.Set(component, path, live)
			}
		})
	}
	return service
}

// WithLiveValues returns wanted with the live values at the paths that someone else owns.
func (l Live) WithLiveValues(wanted definition.Object, ignore []definition.Pattern) definition.Object {
	wanted = definition.CloneObject(wanted)
	for _, pattern := range ignore {
		if pattern.AppliesTo(nameOf(wanted)) && !pattern.Path.Is("lifetime") && !IncludesServices(wanted) {
			definition.Overlay(wanted, l.normal, pattern.Path)
		}
	}
	return wanted
}

// Flex is one component's new count.
type Flex struct {
	Component string
	Count     int
}

// Flexes returns the counts that differ from wanted. Components come before those that they depend on, because
// YARN drops the flex of a component whose dependency is itself flexing.
func (l Live) Flexes(wanted definition.Object) []Flex {
	var flexes []Flex
	running, declared := Counts(l.normal), componentsByName(wanted)
	order, _ := startOrder(l.normal)
	for _, name := range slices.Backward(order) {
		if component := declared[name]; component["number_of_containers"] != nil && countOf(component) != running[name] {
			flexes = append(flexes, Flex{Component: name, Count: countOf(component)})
		}
	}
	return flexes
}

// Tokens holds the values of the tokens that a master expands in quicklinks, by name.
type Tokens map[string]string

var (
	// linkVariable matches the tokens of ServiceScheduler.initGlobalTokensForSubstitute, and a secret's placeholder.
	linkVariable = lazyregexp.New(`\$\{(SERVICE_NAME|SERVICE_NAME\.lc|USER|DOMAIN|CLUSTER_FS_URI|CLUSTER_FS_HOST|` +
		`CLUSTER_ZK_QUORUM|SERVICE_HDFS_DIR|SERVICE_ZK_PATH)\}|\(\(secret\.[^()\s]+\)\)`)
	// linkAddress is more lenient than a URL parser, since a host may hold a token that the cluster does not define.
	linkAddress  = lazyregexp.New(`^(?:([a-zA-Z][a-zA-Z0-9+.:-]*)://)?(?:[^/@]*@)?(\[[^\]]*\]|[^/:?#\s]+)(?::(\d{1,5}))?(?:[/?#,;]|$)`)
	defaultPorts = map[string]int{"http": 80, "https": 443}
)

func (t Tokens) WithUser(user string) Tokens {
	return merge(t, Tokens{"USER": user})
}

func (t Tokens) withName(service string) Tokens {
	return merge(Tokens{"SERVICE_NAME": service, "SERVICE_NAME.lc": service}, t)
}

func (t Tokens) expand(link string) string {
	return linkVariable().ReplaceAllStringFunc(link, func(variable string) string {
		if value, known := t[strings.Trim(variable, "${}")]; known {
			return value
		}
		return variable
	})
}

func (t Tokens) expandsTo(link, expanded string) bool {
	_, matches := t.match(link, expanded)
	return matches
}

// match reports whether a master could have expanded link to expanded, and returns the values that the tokens then have.
func (t Tokens) match(link, expanded string) (Tokens, bool) {
	link = t.expand(link)
	literals := linkVariable().Split(link, -1)
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(literal)
	}
	pattern, err := regexp.Compile("(?s)^" + strings.Join(literals, "(.*)") + "$")
	if err != nil {
		return nil, link == expanded
	}
	values := pattern.FindStringSubmatch(expanded)
	if values == nil {
		return nil, false
	}
	revealed := Tokens{}
	for i, variable := range linkVariable().FindAllStringSubmatch(link, -1) {
		if !secrets.HasPlaceholder(link) && values[i+1] != variable[0] {
			revealed[variable[1]] = values[i+1]
		}
	}
	return revealed, true
}

// Learn returns the tokens with the values that a running service's quicklinks reveal.
func (t Tokens) Learn(declared definition.Object, live map[string]string) Tokens {
	learned := merge(t, nil)
	links := quicklinks(declared)
	for _, label := range slices.Sorted(maps.Keys(links)) {
		revealed, _ := learned.withName(nameOf(declared)).match(definition.At[string](links, label), live[label])
		if _, exists := live[label]; exists {
			maps.Copy(learned, revealed)
		}
	}
	return learned
}

// Links returns a Yarnfile's quicklinks, expanded.
func (t Tokens) Links(service definition.Object) map[string]string {
	links := map[string]string{}
	for label, link := range quicklinks(service) {
		links[label] = t.withName(nameOf(service)).expand(definition.At[string](link))
	}
	return links
}

func quicklinks(service definition.Object) definition.Object {
	return definition.At[definition.Object](service, "quicklinks")
}

// Endpoints returns the addresses in quicklinks, by label.
func Endpoints(links map[string]string) map[string]app.Endpoint {
	endpoints := make(map[string]app.Endpoint, len(links))
	for label, link := range links {
		endpoint := app.Endpoint{URL: link}
		if address := linkAddress().FindStringSubmatch(link); address != nil {
			endpoint.Host = strings.Trim(address[2], "[]")
			if port, err := strconv.Atoi(address[3]); err == nil {
				endpoint.Ports = []int{port}
			} else if port, known := defaultPorts[strings.ToLower(address[1])]; known {
				endpoint.Ports = []int{port}
			}
		}
		endpoints[label] = endpoint
	}
	return endpoints
}
