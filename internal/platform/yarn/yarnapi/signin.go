package yarnapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/spnego"

	"terraform-provider-appdeploy/internal/httpapi"
)

// signIn is how requests say who sends them.
type signIn struct {
	user     string
	managers httpapi.Signer
	// nodes signs for hosts that the cluster named and the user did not, so it never holds a password.
	nodes httpapi.Signer
}

func newSignIn(config Config) (signIn, error) {
	if config.Kerberos != nil {
		if config.Password != "" {
			return signIn{}, errors.New("password and kerberos are two ways to sign in to YARN: set only one")
		}
		signer, err := newSPNEGO(*config.Kerberos)
		if err != nil {
			return signIn{}, err
		}
		return signIn{user: cmp.Or(config.User, signer.user), managers: signer, nodes: signer}, nil
	}

	user, password := config.User, config.Password
	for _, endpoint := range config.Endpoints {
		if parsed, err := url.Parse(strings.TrimSpace(endpoint)); err == nil && parsed.User != nil && password == "" {
			user = parsed.User.Username()
			password, _ = parsed.User.Password()
			break
		}
	}
	switch {
	case user == "":
		return signIn{}, errors.New("no YARN user is set: set user, or HADOOP_USER_NAME")
	case password != "":
		return signIn{user: user, managers: httpapi.Basic(user, password), nodes: simple(user)}, nil
	}
	return signIn{user: user, managers: simple(user), nodes: simple(user)}, nil
}

// simple is Hadoop's "simple" authentication, which trusts the user name in the query.
func simple(user string) httpapi.Signer {
	return httpapi.SignerFunc(func(request *http.Request) error {
		query := request.URL.Query()
		query.Set("user.name", user)
		request.URL.RawQuery = query.Encode()
		return nil
	})
}

// Kerberos names a keytab or a ticket cache. Empty paths mean those that kinit would use.
type Kerberos struct {
	// Principal picks a key of the keytab. Empty means its first.
	Principal  string
	KeytabPath string
	CCachePath string
	ConfigPath string
}

// spnegoSigner gives each request a fresh token for the host that it goes to.
type spnegoSigner struct {
	settings Kerberos
	user     string

	mu sync.Mutex
	// session is nil after a refusal, so that a ticket cache which kinit has renewed is read again.
	session *client.Client
}

func newSPNEGO(settings Kerberos) (*spnegoSigner, error) {
	session, err := settings.open()
	if err != nil {
		return nil, err
	}
	user, _, _ := strings.Cut(session.Credentials.UserName(), "/")
	return &spnegoSigner{settings: settings, user: user, session: session}, nil
}

func (s *spnegoSigner) Sign(request *http.Request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session != nil && negotiate(s.session, request) == nil {
		return nil
	}
	session, err := s.settings.open()
	if err != nil {
		return err
	}
	s.session = session
	return negotiate(session, request)
}

func (s *spnegoSigner) Expire(*http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.session = nil
}

// negotiate tries the host's name as given, then its canonical one, which is what Hadoop's own client uses.
func negotiate(session *client.Client, request *http.Request) error {
	host := strings.ToLower(request.URL.Hostname())
	err := spnego.SetSPNEGOHeader(session, request, "HTTP/"+host)
	if err == nil {
		return nil
	}
	if canonical := canonicalName(request.Context(), host); canonical != host && spnego.SetSPNEGOHeader(session, request, "HTTP/"+canonical) == nil {
		return nil
	}
	return fmt.Errorf("getting a Kerberos ticket for HTTP/%s as %s (check the keytab, or run kinit again): %w", host, session.Credentials.UserName(), err)
}

func canonicalName(ctx context.Context, host string) string {
	name := host
	if net.ParseIP(host) != nil {
		if names, err := net.DefaultResolver.LookupAddr(ctx, host); err == nil && len(names) > 0 {
			name = names[0]
		}
	} else if cname, err := net.DefaultResolver.LookupCNAME(ctx, host); err == nil {
		name = cname
	}
	return strings.ToLower(strings.TrimSuffix(name, "."))
}

func (k Kerberos) open() (*client.Client, error) {
	realms, err := loadKerberosConfig(filepath.SplitList(cmp.Or(k.ConfigPath, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")))
	if err != nil {
		return nil, fmt.Errorf("reading the Kerberos configuration (set kerberos.config_path): %w", err)
	}
	switch {
	case k.KeytabPath != "" && k.CCachePath != "":
		return nil, errors.New("kerberos.keytab_path and kerberos.ccache_path are two ways to sign in: set only one")
	case k.KeytabPath != "":
		return k.openKeytab(realms)
	}
	return k.openTicketCache(realms)
}

// Active Directory does not answer the FAST negotiation that the library would otherwise insist on.
var withoutFAST = client.DisablePAFXFAST(true)

func (k Kerberos) openKeytab(realms *config.Config) (*client.Client, error) {
	keys := keytab.New()
	if err := readCredentials(k.KeytabPath, "keytab", keys.Unmarshal); err != nil {
		return nil, err
	}
	name, realm, _ := strings.Cut(k.Principal, "@")
	for _, entry := range keys.Entries {
		owner := strings.Join(entry.Principal.Components, "/")
		if cmp.Or(name, owner) == owner && cmp.Or(realm, entry.Principal.Realm) == entry.Principal.Realm {
			return client.NewWithKeytab(owner, entry.Principal.Realm, keys, realms, withoutFAST), nil
		}
	}
	return nil, fmt.Errorf("the keytab %s has no key for %q: klist -k lists its principals", k.KeytabPath, k.Principal)
}

func (k Kerberos) openTicketCache(realms *config.Config) (*client.Client, error) {
	path := cmp.Or(k.CCachePath, os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()))
	path = strings.TrimPrefix(path, "FILE:")
	if kind, _, found := strings.Cut(path, ":"); found && len(kind) > 1 && kind == strings.ToUpper(kind) {
		return nil, fmt.Errorf("the ticket cache %s is not a file: run kinit -c FILE:PATH, and set kerberos.ccache_path", path)
	}
	cache := &credentials.CCache{}
	if err := readCredentials(path, "ticket cache", cache.Unmarshal); err != nil {
		return nil, err
	}
	session, err := client.NewFromCCache(cache, realms, withoutFAST)
	if err != nil {
		return nil, fmt.Errorf("the ticket cache %s cannot be used (run kinit): %w", path, err)
	}
	if name, _, _ := strings.Cut(k.Principal, "@"); name != "" && name != session.Credentials.UserName() {
		return nil, fmt.Errorf("the ticket cache %s belongs to %s, not to %s", path, session.Credentials.UserName(), k.Principal)
	}
	return session, nil
}

// readCredentials shields callers from the library's parsers, which panic on a short file and quote keys in errors.
func readCredentials(path, kind string, parse func([]byte) error) (err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("reading the Kerberos %s: %w", kind, err)
	}
	defer func() {
		if recover() != nil || err != nil {
			err = fmt.Errorf("%s is not a Kerberos %s", path, kind)
		}
	}()
	return parse(content)
}
