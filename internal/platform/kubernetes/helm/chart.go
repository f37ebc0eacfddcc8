// Package helm turns a chart and its values into a Kubernetes definition, with Helm's own engine and no helm
// program. It also reads Helm's release records, and keeps one of its own for what state must not hold.
package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// maxArchiveBytes bounds a packed chart. Helm's loader bounds the unpacked one, at 100 MiB.
const maxArchiveBytes = 32 << 20

// Chart is a chart's files. Releases share it, and each loads a copy, since Helm changes a chart as it renders.
type Chart struct {
	// Digest is the SHA-256 of the archive, or of a folder's files.
	Digest                    string
	Name, Version, AppVersion string

	files []*archive.BufferedFile
	// packed is what Digest is the hash of.
	packed []byte
}

func digestOf(data []byte) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}

// openPath reads a folder or an archive.
func openPath(path string) (*Chart, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return openFolder(path)
	case !info.Mode().IsRegular():
		return nil, errors.New("it is neither a folder nor a file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	packed, err := readBounded(file, maxArchiveBytes)
	if err != nil {
		return nil, err
	}
	return unpack(packed)
}

// openFolder packs the files without their times and modes, so that every checkout has the same digest.
func openFolder(path string) (*Chart, error) {
	loaded, err := loader.LoadDir(path)
	if err != nil {
		return nil, err
	}
	var files []*archive.BufferedFile
	for _, file := range loaded.Raw {
		files = append(files, &archive.BufferedFile{Name: file.Name, Data: file.Data})
	}
	slices.SortFunc(files, func(a, b *archive.BufferedFile) int { return strings.Compare(a.Name, b.Name) })
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for _, file := range files {
		if err := writer.WriteHeader(&tar.Header{Name: "chart/" + file.Name, Mode: 0o600, Size: int64(len(file.Data))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(file.Data); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return newChart(loaded, files, packed.Bytes())
}

// unpack reads a chart archive, or the plain tar that openFolder makes.
func unpack(packed []byte) (*Chart, error) {
	zipped := packed
	if bytes.HasPrefix(packed, []byte("chart/")) {
		zipped = compress(packed)
	}
	files, err := archive.LoadArchiveFiles(bytes.NewReader(zipped))
	if err != nil {
		return nil, fmt.Errorf("it is no chart archive: %w", err)
	}
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		return nil, err
	}
	return newChart(loaded, files, packed)
}

func newChart(loaded *chart.Chart, files []*archive.BufferedFile, packed []byte) (*Chart, error) {
	if loaded.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which cannot be installed", loaded.Name())
	}
	for _, needed := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == needed.Name }) {
			return nil, fmt.Errorf("its Chart.yaml needs the subchart %s, which is not in its charts folder: run helm dependency build", needed.Name)
		}
	}
	return &Chart{
		Digest: digestOf(packed), Name: loaded.Name(), Version: loaded.Metadata.Version, AppVersion: loaded.Metadata.AppVersion,
		files: files, packed: packed,
	}, nil
}

// eachChart visits a chart and all its subcharts.
func eachChart(root *chart.Chart, visit func(*chart.Chart)) {
	visit(root)
	for _, sub := range root.Dependencies() {
		eachChart(sub, visit)
	}
}

func readBounded(reader io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return data, err
}

func compress(data []byte) []byte {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write(data) // A buffer takes every write.
	_ = writer.Close()
	return zipped.Bytes()
}
