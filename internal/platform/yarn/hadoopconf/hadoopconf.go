// Package hadoopconf knows Hadoop's configuration: where the ResourceManagers are, and how queues are named.
package hadoopconf

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"strings"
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
	site := newSite()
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
