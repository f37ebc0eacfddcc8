package release

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestExamplesAreValid(t *testing.T) {
	t.Parallel()
	root := filepath.Join(tfcli.Checkout(t), "examples")
	for _, example := range configurationsUnder(t, root) {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			w := tfcli.New(t)
			// The whole tree comes along, since an example may call a module beside it.
			w.CopyDir(root, "examples")
			dir := filepath.Join("examples", example)
			if !strings.Contains(configurationText(t, filepath.Join(root, example)), "required_providers") {
				w.Write(filepath.Join(dir, "required.tf"), w.Read("versions.tf"))
			}
			w.Dir = filepath.Join(w.Dir, dir)
			w.GetModules()
			w.Run("fmt", "-check", "-diff").ExpectExit(0)
			if warnings := w.Run("validate", "-query").ExpectExit(0).Warnings(); len(warnings) > 0 {
				t.Errorf("warnings: %q", warnings)
			}
		})
	}
}

func configurationsUnder(t *testing.T, root string) []string {
	t.Helper()
	var dirs []string
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".terraform" {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".tf") || strings.HasSuffix(path, ".tfquery.hcl") {
			dirs = append(dirs, filepath.Dir(path))
		}
		return err
	})
	if err != nil || len(dirs) == 0 {
		t.Fatalf("no examples in %s: %v", root, err)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func configurationText(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	var text strings.Builder
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".tf" {
			text.WriteString(readFile(t, filepath.Join(dir, entry.Name())))
		}
	}
	return text.String()
}
