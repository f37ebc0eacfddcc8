package crossplatform

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// program is the app on the real platforms: a shell script that keeps its own record of starts, in its folder.
type program struct {
	t   *testing.T
	dir string
}

const script = `cd "${0%/*}"
printf %s "$SECRET" > secret
echo "$RELEASE" >> starts
[ -e doomed ] && set -- crash
case $1 in
  complete) exit 0 ;;
  crash) ;;
  one-survives) mkdir survivor && exec sleep 3600 ;;
  *) trap 'exit 0' TERM; until [ -e broken ]; do sleep 1 & wait; done ;;
esac
printf '\033[2J\033]0;title\007last words, with %s\n' "$SECRET" >&2
exit 1
`

func newProgram(t *testing.T) program {
	// Not t.TempDir: its name holds the test's, and its removal fails while an instance still writes.
	dir, err := os.MkdirTemp("", "app")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	p := program{t, dir}
	p.check(os.WriteFile(p.path("app.sh"), []byte(script), 0o644))
	return p
}

func (p program) path(name string) string { return filepath.Join(p.dir, name) }

func (p program) check(err error) {
	p.t.Helper()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.t.Fatal(err)
	}
}

func (p program) read(name string) string {
	content, err := os.ReadFile(p.path(name))
	p.check(err)
	return string(content)
}

// record fills in what the instances have noted.
func (p program) record(copies, running int) Sighting {
	starts := strings.Fields(p.read("starts"))
	seen := Sighting{Copies: copies, Running: running, Starts: len(starts), Secret: p.read("secret")}
	if len(starts) > 0 {
		seen.Release = starts[len(starts)-1]
	}
	return seen
}

func (p program) setBroken(broken bool) {
	if broken {
		p.check(os.WriteFile(p.path("broken"), nil, 0o644))
	} else {
		p.check(os.Remove(p.path("broken")))
	}
}
