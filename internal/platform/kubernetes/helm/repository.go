package helm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"oras.land/oras-go/v2/registry/remote/retry"
)

// maxIndexBytes is several times the largest public index.
const maxIndexBytes = 128 << 20

// Access says how to reach the repositories or registries under a URL.
type Access struct {
	URL, Username, Password string
	// Transport is nil for the system's authorities and no client certificate.
	Transport http.RoundTripper
}

// client repeats a request that a busy server has turned away.
func (a Access) client() *http.Client {
	return &http.Client{Transport: retry.NewTransport(a.Transport)}
}

// accessTo returns the entry with the longest URL that address is under.
func accessTo(address string, entries []Access, spell func(string) string) (best Access) {
	for _, entry := range entries {
		if strings.HasPrefix(spell(address)+"/", strings.TrimSuffix(spell(entry.URL), "/")+"/") && len(entry.URL) > len(best.URL) {
			best = entry
		}
	}
	return best
}

func (s *Store) repositoryAccess(address string) Access {
	access := accessTo(address, s.Repositories, withoutUser)
	if parsed, err := url.Parse(address); err == nil && parsed.User != nil && access.Username == "" {
		access.Username = parsed.User.Username()
		access.Password, _ = parsed.User.Password()
	}
	return access
}

// index is what is needed of a repository's index.yaml.
type index struct {
	Entries map[string][]struct {
		Version, Digest string
		URLs            []string
	}
}

func (s *Store) findInRepository(ctx context.Context, reference Reference) (*Chart, error) {
	base, err := url.Parse(reference.Repository)
	if err != nil {
		return nil, errors.New("repository is not a valid URL")
	}
	access, address := s.repositoryAccess(reference.Repository), base.JoinPath("index.yaml")
	listed, err := s.indexes.For(address.String()).Get(ctx, time.Time{}, func(ctx context.Context) (*index, error) {
		data, err := get(ctx, address.String(), access, maxIndexBytes)
		if err != nil {
			return nil, err
		}
		var listed index
		if yaml.Unmarshal(data, &listed) != nil || listed.Entries == nil {
			return nil, fmt.Errorf("%s is not the index of a chart repository", withoutUser(address.String()))
		}
		return &listed, nil
	})
	if err != nil {
		return nil, err
	}
	entries := listed.Entries[reference.Chart]
	if len(entries) == 0 {
		return nil, fmt.Errorf("the repository has no chart named %q", reference.Chart)
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	chosen, err := chooseVersion(versions, reference.Version)
	if err != nil {
		return nil, err
	}
	entry := entries[chosen]
	if len(entry.URLs) == 0 {
		return nil, fmt.Errorf("the index gives no URL for version %s", entry.Version)
	}
	archive, err := address.Parse(entry.URLs[0])
	switch {
	case err != nil:
		return nil, fmt.Errorf("the index gives an invalid URL for version %s", entry.Version)
	case archive.Scheme == "oci":
		return s.pull(ctx, archive.String(), entry.Version)
	case archive.Scheme != base.Scheme || archive.Host != base.Host:
		// An index may point anywhere, and the repository's password is not for other hosts.
		access = s.repositoryAccess(archive.String())
	}
	if entry.Digest != "" {
		entry.Digest = "sha256:" + strings.TrimPrefix(entry.Digest, "sha256:")
	}
	return s.download(ctx, archive.String(), entry.Digest, access)
}

func (s *Store) download(ctx context.Context, address, digest string, access Access) (*Chart, error) {
	if cached := s.Cached(ctx, digest); cached != nil {
		return cached, nil
	}
	packed, err := get(ctx, address, access, maxArchiveBytes)
	if err != nil {
		return nil, err
	}
	return s.accept(packed, digest)
}

// statusError is an answer other than 200.
type statusError string

func (e statusError) Error() string { return string(e) }

func get(ctx context.Context, address string, access Access, limit int64) ([]byte, error) {
	address = withoutUser(address)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if access.Username != "" || access.Password != "" {
		request.SetBasicAuth(access.Username, access.Password)
	}
	client := access.client()
	client.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		// Go alone would also send the password to a subdomain, to another port, and without TLS.
		if next.URL.Scheme != request.URL.Scheme || next.URL.Host != request.URL.Host {
			next.Header.Del("Authorization")
		}
		if len(earlier) >= 10 {
			return errors.New("too many redirects")
		}
		return nil
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, statusError(address + " answers " + response.Status + ": check its entry in the provider's helm.repositories")
	default:
		return nil, statusError(address + " answers " + response.Status)
	}
	data, err := readBounded(response.Body, limit)
	if err != nil {
		return nil, fmt.Errorf("downloading %s: %w", address, err)
	}
	return data, nil
}
