// Package hadoopconf knows Hadoop's configuration: where the ResourceManagers are, and how queues are named.
package hadoopconf

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"terraform-provider-appdeploy/internal/lazyregexp"

	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const resourceManager = "yarn.resourcemanager."

// Cluster is what a configuration directory says of the ResourceManagers' web API.
type Cluster struct {
	// Endpoints are base URLs, one for each ResourceManager.
	Endpoints []string
	// Kerberos says that the API asks for SPNEGO.
	Kerberos bool
}

// Read reads core-site.xml and yarn-site.xml in dir.
func Read(dir string) (Cluster, error) {
	site := site{values: map[string]string{}, final: map[string]bool{}}
	if err := site.load(filepath.Join(dir, "core-site.xml"), 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Cluster{}, err
	}
	yarnSite := filepath.Join(dir, "yarn-site.xml")
	if err := site.load(yarnSite, 0); err != nil {
		return Cluster{}, err
	}

	cluster := Cluster{Kerberos: strings.EqualFold(site.get("hadoop.http.authentication.type"), "kerberos")}
	for _, suffix := range site.managerSuffixes() {
		endpoint, err := site.endpoint(suffix)
		if err != nil {
			return Cluster{}, fmt.Errorf("%s: %w", yarnSite, err)
		}
		cluster.Endpoints = append(cluster.Endpoints, endpoint)
	}
	return cluster, nil
}

// managerSuffixes returns what ends each ResourceManager's property names: ".rm1" with high availability, else "".
func (s site) managerSuffixes() []string {
	var suffixes []string
	if strings.EqualFold(s.get(resourceManager+"ha.enabled"), "true") {
		for id := range strings.SplitSeq(s.get(resourceManager+"ha.rm-ids"), ",") {
			if id = strings.TrimSpace(id); id != "" {
				suffixes = append(suffixes, "."+id)
			}
		}
	}
	if len(suffixes) == 0 {
		return []string{""}
	}
	return suffixes
}

func (s site) endpoint(suffix string) (string, error) {
	scheme, addressKey, defaultPort := "http", resourceManager+"webapp.address"+suffix, "8088"
	if strings.EqualFold(s.get("yarn.http.policy"), "HTTPS_ONLY") {
		scheme, addressKey, defaultPort = "https", resourceManager+"webapp.https.address"+suffix, "8090"
	}
	hostnameKey := resourceManager + "hostname" + suffix

	host, port := splitAddress(s.get(addressKey))
	if !isReachable(host) {
		host = s.get(hostnameKey)
	}
	if !isReachable(host) {
		host, _ = splitAddress(s.get(resourceManager + "address" + suffix))
	}
	if !isReachable(host) {
		return "", fmt.Errorf("neither %s nor %s names a host", addressKey, hostnameKey)
	}
	return scheme + "://" + net.JoinHostPort(host, cmp.Or(port, defaultPort)), nil
}

func splitAddress(address string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return address, ""
	}
	return host, port
}

// isReachable rules out an address to listen on, and a variable that nothing defines.
func isReachable(host string) bool {
	return host != "" && !net.ParseIP(host).IsUnspecified() && !strings.Contains(host, "${")
}

// Queue returns the one spelling of a queue's name: root.batch and batch are the same, and the default queue is "".
func Queue(name string) string {
	if leaf, found := strings.CutPrefix(name, "root."); found && leaf != "" && !strings.Contains(leaf, ".") {
		name = leaf
	}
	if name == "default" {
		return ""
	}
	return name
}

const (
	maxIncludeDepth = 8
	// maxSubstitutions is Hadoop's own limit, which ends a variable that refers to itself.
	maxSubstitutions = 20
)

var variable = lazyregexp.New(`\$\{([^}$ ]+)\}`)

// site holds properties as Hadoop's Configuration does: a later value wins unless an earlier one is final.
type site struct {
	values map[string]string
	final  map[string]bool
}

// element is a configuration, a property or an xi:include. A property's parts are children or attributes.
type element struct {
	XMLName        xml.Name
	Name           string    `xml:"name"`
	Value          string    `xml:"value"`
	Final          string    `xml:"final"`
	NameAttribute  string    `xml:"name,attr"`
	ValueAttribute string    `xml:"value,attr"`
	FinalAttribute string    `xml:"final,attr"`
	Href           string    `xml:"href,attr"`
	Fallback       *element  `xml:"fallback"`
	Children       []element `xml:",any"`
}

func (s site) load(path string, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s includes itself", path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	decoder := xml.NewDecoder(transform.NewReader(bytes.NewReader(content), unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = decodeCharset
	var root element
	if err := decoder.Decode(&root); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return s.add(root, filepath.Dir(path), depth)
}

func decodeCharset(charset string, input io.Reader) (io.Reader, error) {
	if strings.HasPrefix(strings.ToUpper(charset), "UTF") {
		return input, nil // decoded already, by its byte order mark
	}
	encoding, err := ianaindex.IANA.Encoding(charset)
	if err != nil || encoding == nil {
		return nil, errors.New("save the file as UTF-8")
	}
	return encoding.NewDecoder().Reader(input), nil
}

func (s site) add(e element, dir string, depth int) error {
	switch e.XMLName.Local {
	case "property":
		name := strings.TrimSpace(cmp.Or(e.Name, e.NameAttribute))
		if !s.final[name] {
			s.values[name] = strings.TrimSpace(cmp.Or(e.Value, e.ValueAttribute))
			s.final[name] = strings.TrimSpace(cmp.Or(e.Final, e.FinalAttribute)) == "true"
		}
	case "include":
		path := strings.TrimPrefix(e.Href, "file://")
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		err := s.load(path, depth+1)
		if e.Fallback != nil && errors.Is(err, fs.ErrNotExist) {
			return s.add(*e.Fallback, dir, depth)
		}
		return err
	default:
		for _, child := range e.Children {
			if err := s.add(child, dir, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

// get returns a property with ${other.property}, ${env.NAME} and ${env.NAME:-default} filled in.
func (s site) get(name string) string {
	value := s.values[name]
	for range maxSubstitutions {
		at := variable().FindStringSubmatchIndex(value)
		if at == nil {
			break
		}
		replacement := s.lookUp(value[at[2]:at[3]])
		if replacement == "" {
			break
		}
		value = value[:at[0]] + replacement + value[at[1]:]
	}
	return value
}

func (s site) lookUp(name string) string {
	reference, isEnv := strings.CutPrefix(name, "env.")
	if !isEnv {
		return s.values[name]
	}
	env, fallback, _ := strings.Cut(reference, "-")
	return cmp.Or(os.Getenv(strings.TrimSuffix(env, ":")), fallback)
}
