package helm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"terraform-provider-appdeploy/internal/app"
)

var digestSyntax = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// Reference names a chart as helm_release does.
type Reference struct {
	// Chart is a name in Repository, a path, or the URL of an archive or of an OCI repository.
	Chart, Repository string
	// Version is exact, a range, or empty for the newest that is no prerelease.
	Version string
}

func (r Reference) String() string {
	return strings.TrimSpace(withoutUser(r.location()) + " " + r.Version)
}

func (r Reference) location() string {
	if r.Repository == "" || strings.Contains(r.Chart, "://") {
		return r.Chart
	}
	return strings.TrimSuffix(r.Repository, "/") + "/" + r.Chart
}

// Fixed reports whether the reference names one published chart, which need not be asked for again.
func (r Reference) Fixed() bool {
	return !r.Local() && (isExact(r.Version) || strings.Contains(r.Chart, "@sha256:"))
}

// Local reports whether the chart is a folder or an archive on this machine.
func (r Reference) Local() bool {
	return !strings.Contains(r.location(), "://")
}

// SameSource reports whether two references differ at most in their versions.
func (r Reference) SameSource(other Reference) bool {
	return r.location() == other.location()
}

// IsUnavailable reports whether Find failed because the folder or the server is gone or refuses, and not for a fault in the chart or its version.
func IsUnavailable(err error) bool {
	_, unreached := errors.AsType[*url.Error](err)
	_, refused := errors.AsType[*errcode.ErrorResponse](err)
	_, unanswered := errors.AsType[statusError](err)
	return unreached || refused || unanswered || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoSuchPath) || errors.Is(err, auth.ErrBasicCredentialNotFound)
}

var errNoSuchPath = errors.New("no such folder or file exists. For a published chart, set repository to its URL: the names of helm repo add are not known here")

func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// withoutUser hides the credentials in a URL.
func withoutUser(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.User != nil {
		parsed.User = nil
		return parsed.String()
	}
	return address
}

// Store finds charts for one Terraform run, each once, and keeps downloads in a folder by their digest.
type Store struct {
	// Folder is the cache. If it cannot be written, charts are downloaded in each run.
	Folder                   string
	Repositories, Registries []Access

	byReference app.Snapshots[Reference, *Chart]
	byDigest    app.Snapshots[string, *Chart]
	indexes     app.Snapshots[string, *index]
	// refreshed and reserved are by Name.
	refreshed, reserved sync.Map
}

// Find returns the chart that a reference names now.
func (s *Store) Find(ctx context.Context, reference Reference) (*Chart, error) {
	found, err := s.byReference.For(reference).Get(ctx, time.Time{}, func(ctx context.Context) (*Chart, error) { return s.find(ctx, reference) })
	if err != nil {
		return nil, fmt.Errorf("reading the chart %s: %w", reference, err)
	}
	return s.byDigest.For(found.Digest).Get(ctx, time.Time{}, func(context.Context) (*Chart, error) { return found, nil })
}

func (s *Store) find(ctx context.Context, reference Reference) (*Chart, error) {
	location := reference.location()
	switch scheme, _, isURL := strings.Cut(location, "://"); {
	case scheme == "oci" && isURL:
		return s.pull(ctx, location, reference.Version)
	case isURL && scheme != "http" && scheme != "https":
		return nil, fmt.Errorf("%s:// is not supported: use https://, http://, oci:// or a path", scheme)
	case isURL && location == reference.Chart:
		return s.download(ctx, location, "", s.repositoryAccess(location))
	case isURL:
		return s.findInRepository(ctx, reference)
	}
	found, err := openPath(location)
	if errors.Is(err, fs.ErrNotExist) && !strings.HasPrefix(location, ".") && !filepath.IsAbs(location) {
		return nil, errNoSuchPath
	}
	if err == nil && reference.Version != "" {
		_, err = chooseVersion([]string{found.Version}, reference.Version)
	}
	return found, err
}

// Cached returns the chart with a digest if this run or the cache has it, and else nil.
func (s *Store) Cached(ctx context.Context, digest string) *Chart {
	if !digestSyntax.MatchString(digest) {
		return nil
	}
	found, _ := s.byDigest.For(digest).Get(ctx, time.Time{}, func(context.Context) (*Chart, error) {
		packed, err := os.ReadFile(s.path("charts", digest))
		if err != nil || digestOf(packed) != digest {
			return nil, fs.ErrNotExist
		}
		return unpack(packed)
	})
	return found
}

// accept checks a download against the digest that its server announced, if any, and caches it.
func (s *Store) accept(packed []byte, announced string) (*Chart, error) {
	if actual := digestOf(packed); announced != "" && actual != announced {
		return nil, fmt.Errorf("the download has the digest %s, and its server announced %s", actual, announced)
	}
	found, err := unpack(packed)
	if err == nil {
		s.write(s.path("charts", found.Digest), packed)
	}
	return found, err
}

func (s *Store) path(kind, digest string) string {
	return filepath.Join(s.Folder, kind, strings.TrimPrefix(digest, "sha256:"))
}

// write never leaves half a file, since several runs may share the cache. A failure costs only a download.
func (s *Store) write(path string, data []byte) {
	if s.Folder == "" || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return
	}
	_, err = file.Write(data)
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), path) != nil {
		_ = os.Remove(file.Name())
	}
}

// chooseVersion returns the position of the version that is wanted, or of the newest in its range.
func chooseVersion(versions []string, wanted string) (int, error) {
	if wanted == "" {
		wanted = "*"
	}
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return 0, fmt.Errorf("version is neither a version nor a range such as ~1.2: %w", err)
	}
	chosen := -1
	var best, newest *semver.Version
	for i, text := range versions {
		version, err := semver.NewVersion(text)
		switch {
		case text == wanted:
			return i, nil
		case err != nil:
			continue
		case constraint.Check(version) && (best == nil || version.GreaterThan(best)):
			chosen, best = i, version
		}
		if newest == nil || version.GreaterThan(newest) {
			newest = version
		}
	}
	switch {
	case newest == nil:
		return 0, errors.New("it has no version")
	case best == nil:
		return 0, fmt.Errorf("no version matches %s; the newest is %s", wanted, newest.Original())
	}
	return chosen, nil
}
