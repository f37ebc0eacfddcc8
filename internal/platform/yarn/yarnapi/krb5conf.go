package yarnapi

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/lazyregexp"

	"github.com/jcmturner/gokrb5/v8/config"
)

// maxIncludeDepth ends files that include each other.
const maxIncludeDepth = 8

var (
	// includedName is MIT's rule for includedir, which passes over backups such as realm.conf.rpmsave.
	includedName = lazyregexp.New(`^([\w-]+|[^.].*\.conf)$`)
	// The library acts on these settings. It refuses values of others that MIT takes, such as dns_canonicalize_hostname = fallback.
	usedSwitches = []string{"allow_weak_crypto", "canonicalize", "dns_lookup_kdc", "forwardable", "noaddresses", "proxiable"}
	usedDefaults = []string{"clockskew", "default_realm", "renew_lifetime", "ticket_lifetime", "udp_preference_limit"}
	usedCiphers  = []string{"default_tgs_enctypes", "default_tkt_enctypes"}
	// cipherGroup finds what the library does not expand in a list of ciphers: a family, DEFAULT, or a removal.
	cipherGroup = lazyregexp.New(`(?i)(^| )(default|aes|rc4|des3|camellia|[-+]\S+)( |$)`)
)

// kerberosProfile is several krb5.conf files as MIT Kerberos merges them. The library reads one file, follows no
// include, and keeps only the last [realms] section.
type kerberosProfile struct {
	// defaults and domains hold each key's first value, and kdcs each realm's servers in order.
	defaults, domains map[string]string
	kdcs              map[string][]string
}

// loadKerberosConfig passes over a missing file, as MIT does, unless all are missing.
func loadKerberosConfig(paths []string) (*config.Config, error) {
	profile := kerberosProfile{defaults: map[string]string{}, domains: map[string]string{}, kdcs: map[string][]string{}}
	var missing []error
	for _, path := range paths {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, err)
		} else if err := profile.read(path, 0); err != nil {
			return nil, err
		}
	}
	if len(missing) == len(paths) {
		return nil, errors.Join(missing...)
	}
	return config.NewFromString(profile.String())
}

func (p kerberosProfile) read(path string, depth int) error {
	if depth > maxIncludeDepth {
		return errors.New("its files include each other")
	}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrPermission) && depth > 0 {
		return nil // SSSD keeps some of its snippets from other users, and they hold nothing that a client needs.
	} else if err != nil {
		return err
	}
	// nesting is the section, and then the names of the open braces.
	nesting := []string{""}
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSpace(line)
		key, value, assigns := strings.Cut(line, "=")
		key, value = strings.TrimRight(key, "* \t"), strings.TrimSpace(value)
		switch words := strings.Fields(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case len(words) > 1 && (words[0] == "include" || words[0] == "includedir") && words[1] != "=":
			if err := p.include(words[0], strings.TrimSpace(line[len(words[0]):]), depth); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		case line[0] == '[':
			section, _, _ := strings.Cut(line[1:], "]")
			nesting = []string{section}
		case line[0] == '}':
			nesting = nesting[:max(1, len(nesting)-1)]
		case strings.HasPrefix(value, "{"):
			nesting = append(nesting, key)
		case assigns && value != "":
			p.set(nesting, key, strings.Trim(value, `"`))
		}
	}
	return nil
}

func (p kerberosProfile) include(directive, path string, depth int) error {
	if directive == "include" {
		return p.read(path, depth+1)
	}
	files, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // A krb5.conf is often copied into a container without the folder that it names.
	}
	for _, file := range files {
		if err == nil && !file.IsDir() && includedName().MatchString(file.Name()) {
			err = p.read(filepath.Join(path, file.Name()), depth+1)
		}
	}
	return err
}

func (p kerberosProfile) set(nesting []string, key, value string) {
	switch {
	case len(nesting) == 1 && nesting[0] == "libdefaults" && p.defaults[key] == "":
		p.defaults[key] = value
	case len(nesting) == 1 && nesting[0] == "domain_realm" && p.domains[key] == "":
		p.domains[key] = value
	case len(nesting) == 2 && nesting[0] == "realms" && key == "kdc":
		p.kdcs[nesting[1]] = append(p.kdcs[nesting[1]], value)
	}
}

// String returns one krb5.conf in the form that the library takes.
func (p kerberosProfile) String() string {
	lines := []string{"[libdefaults]"}
	for key, value := range p.defaults {
		switch list := strings.ReplaceAll(value, ",", " "); {
		case slices.Contains(usedSwitches, key):
			on := slices.Contains([]string{"y", "yes", "true", "t", "1", "on"}, strings.ToLower(strings.Fields(value + " no")[0]))
			lines = append(lines, fmt.Sprint(key, " = ", on))
		case slices.Contains(usedCiphers, key) && !cipherGroup().MatchString(list):
			lines = append(lines, key+" = "+list)
		case slices.Contains(usedDefaults, key) && value != "0":
			lines = append(lines, key+" = "+value)
		}
	}
	if p.defaults["dns_lookup_kdc"] == "" && len(p.kdcs) == 0 {
		lines = append(lines, "dns_lookup_kdc = true") // MIT's default, and the only way to a KDC that no file names.
	}
	// The library loses a section that has no line, so each gets an empty one.
	lines = append(lines, "", "[realms]", "")
	for realm, kdcs := range p.kdcs {
		lines = append(lines, realm+" = {", "kdc = "+strings.Join(kdcs, "\nkdc = "), "}")
	}
	lines = append(lines, "[domain_realm]", "")
	for domain, realm := range p.domains {
		lines = append(lines, domain+" = "+realm)
	}
	return strings.Join(lines, "\n")
}
