package yarnfile

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// Tokens holds the values of the tokens that a master expands in quicklinks, by name.
type Tokens map[string]string

var (
	// linkVariable matches the tokens of ServiceScheduler.initGlobalTokensForSubstitute, and a secret's placeholder.
	linkVariable = regexp.MustCompile(`\$\{(SERVICE_NAME|SERVICE_NAME\.lc|USER|DOMAIN|CLUSTER_FS_URI|CLUSTER_FS_HOST|` +
		`CLUSTER_ZK_QUORUM|SERVICE_HDFS_DIR|SERVICE_ZK_PATH)\}|\(\(secret\.[^()\s]+\)\)`)
	// linkAddress is more lenient than a URL parser, since a host may hold a token that the cluster does not define.
	linkAddress  = regexp.MustCompile(`^(?:([a-zA-Z][a-zA-Z0-9+.:-]*)://)?(?:[^/@]*@)?(\[[^\]]*\]|[^/:?#\s]+)(?::(\d{1,5}))?(?:[/?#,;]|$)`)
	defaultPorts = map[string]int{"http": 80, "https": 443}
)

// WithUser returns the tokens of a service that runs as this user.
func (t Tokens) WithUser(user string) Tokens {
	return merge(t, Tokens{"USER": user})
}

func (t Tokens) withName(service string) Tokens {
	return merge(Tokens{"SERVICE_NAME": service, "SERVICE_NAME.lc": service}, t)
}

func (t Tokens) expand(link string) string {
	return linkVariable.ReplaceAllStringFunc(link, func(variable string) string {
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
	literals := linkVariable.Split(link, -1)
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
	for i, variable := range linkVariable.FindAllStringSubmatch(link, -1) {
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
		if address := linkAddress.FindStringSubmatch(link); address != nil {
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
