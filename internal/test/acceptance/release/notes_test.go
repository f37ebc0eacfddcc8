package release

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	notesScript = ".github/release-notes.sh"
	notes       = "Pass `{{ .Values.image }}` as it is, 100%s.\n\n### Fixes\n\n```shell\n## 0.1.0\n```\n"
	changelog   = "# Changelog\n\n## Unreleased\n\nNot yet.\n\n## 0.2.0 (2027-01-02)\n\n" + notes + "\n## 0.2.0-rc1\n\nA candidate.\n\n## 0.1.0\n\nThe first.\n"
)

// repository has the project's release files and another changelog.
type repository struct {
	t   *testing.T
	dir string
}

func newRepository(t *testing.T, changelog string) repository {
	r := repository{t, t.TempDir()}
	for _, file := range []string{notesScript, "GNUmakefile", ".gitignore", ".goreleaser.yml", "terraform-registry-manifest.json"} {
		r.write(file, readFile(t, filepath.Join(tfcli.Checkout(t), file)))
	}
	r.write("CHANGELOG.md", changelog)
	return r
}

func (r repository) write(name, content string) {
	path := filepath.Join(r.dir, name)
	require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(r.t, os.WriteFile(path, []byte(content), 0o755))
}

// run passes on no token, and no setting of the developer's git or make.
func (r repository) run(program string, args ...string) (string, error) {
	cmd := exec.CommandContext(r.t.Context(), program, args...)
	cmd.Dir, cmd.Env = r.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.t.TempDir(), "GITHUB_TOKEN=test"}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (r repository) git(args ...string) {
	output, err := r.run("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	require.NoError(r.t, err, output)
}

func TestReleaseNotesAreTheVersionsSection(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ changelog, tag, notes, refusal string }{
		"between two others":   {changelog: changelog, tag: "v0.2.0", notes: notes},
		"the last":             {changelog: changelog, tag: "v0.1.0", notes: "The first.\n"},
		"a candidate":          {changelog: changelog, tag: "v0.2.0-rc1", notes: "A candidate.\n"},
		"Windows line ends":    {changelog: strings.ReplaceAll(changelog, "\n", "\r\n"), tag: "v0.1.0", notes: "The first.\n"},
		"still unreleased":     {changelog: changelog, tag: "v0.3.0", refusal: `CHANGELOG.md has no section "## 0.3.0"`},
		"the start of another": {changelog: changelog, tag: "v0.2", refusal: "has no section"},
		"no pattern":           {changelog: changelog, tag: "v0...0", refusal: "has no section"},
		"empty":                {changelog: "## 1.0.0\n\n \n## 0.1.0\nThe first.\n", tag: "v1.0.0", refusal: `says nothing under "## 1.0.0"`},
		"twice":                {changelog: changelog + "## 0.1.0\nAgain.\n", tag: "v0.1.0", refusal: `has 2 sections "## 0.1.0"`},
	} {
		t.Run(name, func(t *testing.T) {
			output, err := newRepository(t, test.changelog).run("bash", notesScript, test.tag)
			if test.refusal != "" {
				require.Error(t, err)
				require.Contains(t, output, test.refusal)
				return
			}
			require.NoError(t, err, output)
			require.Equal(t, test.notes, output)
		})
	}
}

func TestTheChangelogsNewestSectionCanBeReleased(t *testing.T) {
	t.Parallel()
	checkout := tfcli.Checkout(t)
	heading := regexp.MustCompile(`(?m)^## (\S+)`).FindAllStringSubmatch(readFile(t, filepath.Join(checkout, "CHANGELOG.md")), 1)
	require.NotEmpty(t, heading)
	require.NotEmpty(t, run(t, checkout, notesScript, heading[0][1]))
}

func TestMakeReleasePublishesTheNotes(t *testing.T) {
	t.Parallel()
	goreleaser, github := programs.GoReleaser.Require(t), newGitHub(t)
	r := newRepository(t, changelog)
	var config map[string]json.RawMessage
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, filepath.Join(r.dir, ".goreleaser.yml"))), &config))
	// Building for six platforms takes minutes, and `make test-install` covers it.
	config["builds"] = json.RawMessage(`[{"skip": true}]`)
	delete(config, "signs")
	config["github_urls"] = fmt.Appendf(nil, `{"api": "%[1]s/", "upload": "%[1]s/", "download": %[1]q}`, github.URL)
	edited, err := yaml.Marshal(config)
	require.NoError(t, err)
	r.write(".goreleaser.yml", string(edited))
	r.git("init")
	r.git("remote", "add", "origin", github.URL+"/acme/provider.git")
	r.git("add", ".")
	r.git("commit", "--message", "A commit message")
	release := func() (string, error) { return r.run("make", "release", "GORELEASER="+goreleaser) }

	output, err := release()
	require.Error(t, err)
	require.Contains(t, output, "this commit has no tag")

	r.git("tag", "v0.3.0")
	output, err = release()
	require.Error(t, err)
	require.Contains(t, output, `CHANGELOG.md has no section "## 0.3.0"`)
	require.Empty(t, github.created())

	// These tags are plain, as the checkout action leaves them.
	r.git("tag", "--delete", "v0.3.0")
	r.git("tag", "v0.2.0-rc1")
	r.git("tag", "v0.2.0")
	output, err = release()
	require.NoError(t, err, output)
	require.Equal(t, []gitHubRelease{{Tag: "v0.2.0", Body: strings.TrimSpace(notes)}}, github.created())
}

// gitHub stands in for the part of GitHub's API that publishes a release.
type gitHub struct {
	*httptest.Server
	mu       sync.Mutex
	releases []gitHubRelease
}

type gitHubRelease struct {
	Tag  string `json:"tag_name"`
	Body string `json:"body"`
}

func newGitHub(t *testing.T) *gitHub {
	g, routes := &gitHub{}, http.NewServeMux()
	const releases = "/repos/acme/provider/releases"
	accept := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"id": 1}`) }
	routes.HandleFunc("PATCH "+releases+"/1", accept)
	routes.HandleFunc("POST "+releases+"/1/assets", accept)
	routes.HandleFunc("POST "+releases, func(w http.ResponseWriter, r *http.Request) {
		var release gitHubRelease
		if err := json.NewDecoder(r.Body).Decode(&release); err != nil {
			t.Error(err)
		}
		release.Body = strings.TrimSpace(release.Body)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.releases = append(g.releases, release)
		accept(w, r)
	})
	g.Server = httptest.NewServer(routes)
	t.Cleanup(g.Close)
	return g
}

func (g *gitHub) created() []gitHubRelease {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.releases
}
