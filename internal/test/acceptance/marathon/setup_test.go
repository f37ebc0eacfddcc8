package marathon

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	address = "appdeploy_marathon_app.app"
	quick   = `wait = { stable_for = "0s" }`
)

// site is a Marathon, a proxy that sees the provider's requests to it, and a workspace.
type site struct {
	*tfcli.Workspace
	t     *testing.T
	proxy *faultproxy.Proxy
	// standin is nil on a real Marathon.
	standin *marathonstandin.Server
	// direct is the server's own URL, and group the id that "$G" stands for in definitions and paths.
	direct, group, provider string
}

// anyMarathon is for tests that a real Marathon passes too.
func anyMarathon(t *testing.T) *site {
	t.Helper()
	named := os.Getenv("APPDEPLOY_TEST_MARATHON_URL")
	if named == "" {
		return standIn(t, marathonstandin.Options{})
	}
	t.Parallel()
	s := newSite(t, strings.TrimRight(named, "/"), "")
	t.Cleanup(func() { s.call(http.MethodDelete, "/v2/groups$G?force=true", "") })
	return s
}

func standIn(t *testing.T, options marathonstandin.Options) *site {
	t.Helper()
	t.Parallel()
	options.Speed = cmp.Or(options.Speed, 2)
	server := marathonstandin.New(t, options)
	authority := ""
	if options.TLS {
		authority = server.CACertificate()
	}
	s := newSite(t, server.URL(), authority)
	s.standin = server
	return s
}

func newSite(t *testing.T, direct, authority string) *site {
	t.Helper()
	endpoint, err := url.Parse(direct)
	if err != nil {
		t.Fatal("the Marathon's address is no URL")
	}
	proxy := faultproxy.New(t, faultproxy.Options{Upstream: endpoint.Scheme + "://" + endpoint.Host, CACertificate: authority})
	_, endpoint.Host, _ = strings.Cut(proxy.URL(), "://")
	s := &site{Workspace: tfcli.New(t), t: t, proxy: proxy, direct: direct, group: "/appdeploy-test-" + strings.ToLower(rand.Text()[:6])}
	settings := ""
	if endpoint.Scheme == "https" {
		settings = "tls = { ca_certificate = " + tfcli.Quote(proxy.CACertificate()) + " }"
	}
	s.connect(settings, endpoint.String())
	return s
}

func (s *site) connect(settings string, endpoints ...string) {
	s.provider = fmt.Sprintf("provider \"appdeploy\" {\nmarathon = {\nendpoints = [\"%s\"]\n%s\n}\n}", strings.Join(endpoints, `", "`), settings)
}

// expand puts the test's group in place of $G, and its name, which is a role, in place of $T.
func (s *site) expand(text string) string {
	return strings.NewReplacer("$G", s.group, "$T", s.group[1:]).Replace(text)
}

func (s *site) configure(parts ...string) {
	s.Config(s.provider, s.expand(strings.Join(parts, "\n")))
}

// define makes the configuration one resource, at address.
func (s *site) define(definition string, arguments ...string) {
	s.configure(resource("app", definition, arguments...))
}

func resource(name, definition string, arguments ...string) string {
	if !slices.ContainsFunc(arguments, func(argument string) bool { return strings.HasPrefix(argument, "wait") }) {
		arguments = append(arguments, quick)
	}
	return fmt.Sprintf("resource \"appdeploy_marathon_app\" %q {\ndefinition = %s\n%s\n}", name, tfcli.Quote(definition), strings.Join(arguments, "\n"))
}

// sleeper returns an app in YAML's flow style, with more fields.
func sleeper(name, fields string) string {
	return running(name, "sleep 600", fields)
}

func running(name, command, fields string) string {
	return fmt.Sprintf(`{id: $G/%s, cmd: %q, cpus: 0.01, %s}`, name, command, fields)
}

// call is someone else's request, which the proxy does not see.
func (s *site) call(method, path, body string) (int, []byte) {
	s.t.Helper()
	request, err := http.NewRequest(method, s.direct+s.expand(path), strings.NewReader(s.expand(body)))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return response.StatusCode, answer
}

// outside makes a change as someone else, and returns its deployment's id.
func (s *site) outside(method, path, body string) string {
	s.t.Helper()
	status, answer := s.call(method, path, body)
	if status >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %d %s", method, path, status, answer)
	}
	var result struct{ DeploymentID string }
	_ = json.Unmarshal(answer, &result) // a forced cancel answers with nothing
	return result.DeploymentID
}

type storedApp struct {
	Cmd, Role         string
	Constraints       [][]string
	ExecutorResources struct{ Mem float64 }
	Instances         int
	Mem               float64
	Env, Labels       map[string]string
	PortDefinitions   []struct{ Port int }
	Deployments       []struct{ ID string }
	Tasks             []struct{ ID, State, StartedAt string }
}

// stored returns the zero value for an app that does not exist.
func (s *site) stored(name string) storedApp {
	s.t.Helper()
	var answer struct{ App storedApp }
	if _, body := s.call(http.MethodGet, "/v2/apps$G/"+name, ""); json.Unmarshal(body, &answer) != nil {
		s.t.Fatalf("reading %s: %s", name, body)
	}
	return answer.App
}

func (s *site) tasks(name string) []string {
	var ids []string
	for _, task := range s.stored(name).Tasks {
		if task.StartedAt != "" && cmp.Or(task.State, "TASK_RUNNING") == "TASK_RUNNING" {
			ids = append(ids, task.ID)
		}
	}
	return slices.Sorted(slices.Values(ids))
}

func (s *site) settle(name string) {
	s.t.Helper()
	cluster.Eventually(s.t, name+" to be deployed", func() bool {
		app := s.stored(name)
		return len(app.Deployments) == 0 && len(s.tasks(name)) == app.Instances
	})
}

// expectWrites checks the provider's writes since the last check, each as "METHOD path".
func (s *site) expectWrites(want ...string) {
	s.t.Helper()
	var got []string
	for _, request := range s.proxy.Writes() {
		_, path, _ := strings.Cut(request.Path, "/v2/")
		got = append(got, request.Method+" "+strings.ReplaceAll(path, s.group, "$G"))
	}
	s.proxy.Reset()
	expect(s.t, "writes", got, want)
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func kept(before, after []string) int {
	return len(slices.DeleteFunc(slices.Clone(before), func(id string) bool { return !slices.Contains(after, id) }))
}
