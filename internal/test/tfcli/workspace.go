// Package tfcli drives the real Terraform or OpenTofu CLI against the built provider, with no registry and no network.
//
// Methods fail the test when Terraform does not do what their name says. Run and Start leave the judging to the caller.
package tfcli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

// Source is the provider's address.
const Source = "terraform.local/appdeploy/appdeploy"

// CLIs are all the CLIs that the provider is tested with.
var CLIs = []programs.Conda{programs.Terraform, programs.OldestTerraform, programs.OpenTofu}

// Workspace is a Terraform working directory. Each has its own home and CLI configuration, so tests can run in parallel.
type Workspace struct {
	// Dir holds the configuration and the state.
	Dir string

	t       cluster.T
	cli     programs.Conda
	command string
	env     map[string]string
	// providers maps a local name to where the provider comes from.
	providers map[string]provider
}

type provider struct{ source, dir string }

// Option adjusts a new workspace.
type Option func(*Workspace)

// WithCLI runs another of CLIs than the newest Terraform.
func WithCLI(cli programs.Conda) Option { return func(w *Workspace) { w.cli = cli } }

// WithCommand runs a CLI that the project did not install.
func WithCommand(path string) Option { return func(w *Workspace) { w.command = path } }

// WithEnv sets a variable for every command.
func WithEnv(name, value string) Option { return func(w *Workspace) { w.Setenv(name, value) } }

// WithProvider requires one more provider, or replaces ours. Its binary is in dir.
func WithProvider(source, dir string) Option {
	return func(w *Workspace) { w.providers[filepath.Base(source)] = provider{source, dir} }
}

// New makes a workspace whose only file, versions.tf, requires the provider. It needs no init.
func New(t cluster.T, options ...Option) *Workspace {
	t.Helper()
	home := t.TempDir()
	w := &Workspace{
		Dir:       filepath.Join(home, "work"),
		t:         t,
		cli:       programs.Terraform,
		env:       baseEnv(home),
		providers: map[string]provider{},
	}
	for _, option := range options {
		option(w)
	}
	if w.command == "" {
		w.command = w.cli.Require(t)
	}
	if _, replaced := w.providers["appdeploy"]; !replaced {
		w.providers["appdeploy"] = provider{Source, filepath.Dir(ProviderBinary(t))}
	}
	var required, overrides strings.Builder
	for _, name := range slices.Sorted(maps.Keys(w.providers)) {
		fmt.Fprintf(&required, "    %s = { source = %q }\n", name, w.providers[name].source)
		fmt.Fprintf(&overrides, "    %q = %q\n", w.providers[name].source, w.providers[name].dir)
	}
	w.Write("versions.tf", "terraform {\n  required_providers {\n"+required.String()+"  }\n}\n")
	w.Write("../.terraformrc", "provider_installation {\n  dev_overrides {\n"+overrides.String()+"  }\n}\n")
	return w
}

// baseEnv passes on nothing that could point the provider at a developer's own cluster.
func baseEnv(home string) map[string]string {
	env := map[string]string{
		"HOME":               home,
		"TF_CLI_CONFIG_FILE": filepath.Join(home, ".terraformrc"),
		"TF_CLI_ARGS":        "-no-color",
		"TF_INPUT":           "0",
		"TF_IN_AUTOMATION":   "1",
		"CHECKPOINT_DISABLE": "1",
	}
	if testing.Testing() {
		// A third of a small command's time goes to collecting garbage, and to keys for the socket to the provider.
		env["GOGC"], env["TF_DISABLE_PLUGIN_TLS"] = "400", "1"
	}
	for _, name := range []string{"PATH", "TMPDIR", "GOCOVERDIR"} {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	return env
}

// Setenv sets a variable, such as TF_LOG or TF_VAR_name, for the commands that follow.
func (w *Workspace) Setenv(name, value string) { w.env[name] = value }

// Config replaces main.tf with the given parts.
func (w *Workspace) Config(parts ...string) {
	w.t.Helper()
	w.Write("main.tf", strings.Join(parts, "\n")+"\n")
}

// Write saves a file in the workspace, byte for byte.
func (w *Workspace) Write(name, content string) {
	w.t.Helper()
	path := filepath.Join(w.Dir, name)
	w.check(os.MkdirAll(filepath.Dir(path), 0o755))
	w.check(os.WriteFile(path, []byte(content), 0o644))
}

// Read returns a file of the workspace, such as terraform.tfstate or generated configuration.
func (w *Workspace) Read(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(filepath.Join(w.Dir, name))
	w.check(err)
	return string(content)
}

// Remove deletes a file of the workspace.
func (w *Workspace) Remove(name string) {
	w.t.Helper()
	w.check(os.Remove(filepath.Join(w.Dir, name)))
}

// CopyDir copies a folder, such as an example, into the workspace. Where it requires providers itself, Remove versions.tf first.
func (w *Workspace) CopyDir(source, target string) {
	w.t.Helper()
	w.check(os.CopyFS(filepath.Join(w.Dir, target), os.DirFS(source)))
}

func (w *Workspace) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

var hclEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "${", "$${", "%{", "%%{")

// Quote writes text as an HCL string in which nothing is interpolated.
func Quote(text string) string { return `"` + hclEscapes.Replace(text) + `"` }
