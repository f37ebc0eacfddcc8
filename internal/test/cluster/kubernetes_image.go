package cluster

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// The node has one image, made of the static busybox, under these tags and as localhost/busybox:latest.
// Without a command it sleeps, and ends at once when asked to.
const (
	Image      = "localhost/busybox:1"
	OtherImage = "localhost/busybox:2"
	ThirdImage = "localhost/busybox:3"
	// MissingImage can never be pulled.
	MissingImage = "localhost/missing:1"
)

type tarEntry struct {
	tar.Header
	content []byte
}

func tarFile(name string, content []byte) tarEntry {
	return tarEntry{tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}, content}
}

// writeBusyboxImage saves the image in the format of `docker save`.
func writeBusyboxImage(ctx context.Context, path string) error {
	layer, err := busyboxLayer(ctx)
	if err != nil {
		return err
	}
	config := fmt.Appendf(nil, `{
		"os": "linux", "architecture": %q,
		"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]},
		"config": {"Env": ["PATH=/bin"], "Cmd": ["sh", "-c", "trap 'exit 0' TERM; sleep 30d & wait"]}
	}`, runtime.GOARCH, sha256.Sum256(layer))
	manifest := fmt.Appendf(nil, `[{"Config": "config", "Layers": ["layer"], "RepoTags": [%q, %q, %q, "localhost/busybox:latest"]}]`,
		Image, OtherImage, ThirdImage)
	image, err := tarball([]tarEntry{tarFile("manifest.json", manifest), tarFile("config", config), tarFile("layer", layer)})
	if err != nil {
		return err
	}
	return os.WriteFile(path, image, 0o644)
}

func busyboxLayer(ctx context.Context) ([]byte, error) {
	const busybox = "/bin/busybox"
	binary, err := os.ReadFile(busybox)
	if err != nil {
		return nil, err
	}
	applets, err := output(exec.CommandContext(ctx, busybox, "--list"))
	if err != nil {
		return nil, err
	}
	entries := []tarEntry{
		{Header: tar.Header{Name: "tmp/", Mode: 0o1777}},
		{Header: tar.Header{Name: "bin/", Mode: 0o755}},
		tarFile("bin/busybox", binary),
	}
	for applet := range strings.FieldsSeq(applets) {
		if applet != "busybox" {
			entries = append(entries, tarEntry{Header: tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}})
		}
	}
	return tarball(entries)
}

func tarball(entries []tarEntry) ([]byte, error) {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, entry := range entries {
		if err := archive.WriteHeader(&entry.Header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(entry.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}
