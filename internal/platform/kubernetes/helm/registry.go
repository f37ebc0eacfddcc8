package helm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	maxManifestBytes = 4 << 20
	maxTags          = 100_000
)

// chartLayerTypes are the media types of a chart's archive: today's, and that of Helm before 3.7.
var chartLayerTypes = []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}

func withoutScheme(address string) string {
	if _, rest, found := strings.Cut(address, "://"); found {
		return rest
	}
	return address
}

// pull uses ORAS, as Helm's own client does. That client takes no context and bounds no download.
func (s *Store) pull(ctx context.Context, address, version string) (*Chart, error) {
	repository, err := remote.NewRepository(withoutScheme(withoutUser(address)))
	if err != nil {
		return nil, err
	}
	access := accessTo(address, s.Registries, withoutScheme)
	repository.PlainHTTP = strings.HasPrefix(access.URL, "http://")
	repository.Client = &auth.Client{
		Client: access.client(), Cache: auth.NewCache(),
		Credential: auth.StaticCredential(repository.Reference.Registry, auth.Credential{Username: access.Username, Password: access.Password}),
	}
	found, err := s.pullFrom(ctx, repository, version)
	refusal, refused := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound), refused && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden):
		err = fmt.Errorf("%w: check its entry in the provider's helm.registries", err)
	case errors.Is(err, http.ErrSchemeMismatch):
		err = fmt.Errorf("%w: for a registry without TLS, list it in the provider's helm.registries with an http:// URL", err)
	}
	return found, err
}

func (s *Store) pullFrom(ctx context.Context, repository *remote.Repository, version string) (*Chart, error) {
	tag, err := chooseTag(ctx, repository, version)
	if err != nil {
		return nil, err
	}
	described, body, err := repository.FetchReference(ctx, tag)
	data, err := readAndClose(body, err, maxManifestBytes)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	if json.Unmarshal(data, &manifest) != nil || digestOf(data) != described.Digest.String() {
		return nil, fmt.Errorf("the manifest of %s is damaged", tag)
	}
	position := slices.IndexFunc(manifest.Layers, func(layer ocispec.Descriptor) bool { return slices.Contains(chartLayerTypes, layer.MediaType) })
	if position < 0 {
		return nil, fmt.Errorf("%s is not a Helm chart", tag)
	}
	layer := manifest.Layers[position]
	if cached := s.Cached(ctx, layer.Digest.String()); cached != nil {
		return cached, nil
	}
	body, err = repository.Fetch(ctx, layer)
	if data, err = readAndClose(body, err, maxArchiveBytes); err != nil {
		return nil, err
	}
	return s.accept(data, layer.Digest.String())
}

// chooseTag follows Helm, which pushes a version's "+" as "_" because no tag may hold one.
func chooseTag(ctx context.Context, repository *remote.Repository, version string) (string, error) {
	if given := repository.Reference.Reference; given != "" {
		return given, nil
	}
	if !isExact(version) {
		var versions []string
		err := repository.Tags(ctx, "", func(tags []string) error {
			for _, tag := range tags {
				versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
			}
			if len(versions) > maxTags {
				return errors.New("it has too many tags to search: give an exact version")
			}
			return nil
		})
		if err != nil {
			return "", err
		}
		chosen, err := chooseVersion(versions, version)
		if err != nil {
			return "", err
		}
		version = versions[chosen]
	}
	return strings.ReplaceAll(version, "+", "_"), nil
}

func readAndClose(body io.ReadCloser, err error, limit int64) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return readBounded(body, limit)
}
