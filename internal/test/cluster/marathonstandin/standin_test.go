package marathonstandin

import (
	"crypto/rand"
	"crypto/rsa"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const webApp = `{"id":"/web","cmd":"serve","instances":2}`

func (sim *simulation) expect(t *testing.T, status int, method, path, body string, parts ...string) {
	t.Helper()
	got, answer := sim.Do(method, path, body)
	if got != status {
		t.Fatalf("%s %s gave %d %s, want %d", method, path, got, answer, status)
	}
	for _, part := range parts {
		if !strings.Contains(answer, part) {
			t.Errorf("%s %s lacks %s in %s", method, path, part, answer)
		}
	}
}

func (sim *simulation) create(t *testing.T, definition string) {
	t.Helper()
	sim.expect(t, http.StatusCreated, http.MethodPost, "/v2/apps", definition)
	sim.wait(time.Second)
}

func TestWhichUpdatesKeepTheTasks(t *testing.T) {
	for name, c := range map[string]struct {
		version       Version
		body          string
		running, kept int
	}{
		"the same definition":         {Version18, webApp, 2, 2},
		"a new count":                 {Version18, `{"instances":3}`, 3, 2},
		"a new label":                 {Version18, `{"labels":{"a":"b"}}`, 2, 0},
		"the same definition on 0.15": {Version015, webApp, 2, 0},
		"a new count on 0.15":         {Version015, `{"instances":3}`, 3, 2},
	} {
		t.Run(name, func(t *testing.T) {
			sim := simulate(t, Options{Version: c.version})
			sim.create(t, webApp)
			before := sim.TaskIDs("/web")
			sim.expect(t, http.StatusOK, http.MethodPut, "/v2/apps/web", c.body)
			sim.wait(time.Second)
			after := sim.TaskIDs("/web")
			kept := slices.DeleteFunc(before, func(id string) bool { return !slices.Contains(after, id) })
			if len(after) != c.running || len(kept) != c.kept {
				t.Errorf("%d tasks run, %d of them old; want %d and %d", len(after), len(kept), c.running, c.kept)
			}
		})
	}
}

func TestAnUpgradeChangesTheSyntaxAndKeepsTheValues(t *testing.T) {
	sim := simulate(t, Options{Version: Version015})
	sim.create(t, `{"id":"web","uris":["http://files/a.tgz"],"container":{"docker":{"image":"web","network":"BRIDGE","portMappings":[{"containerPort":80}]}}}`)
	sim.expect(t, http.StatusOK, http.MethodGet, "/v2/apps/web", "", `"network":"BRIDGE"`, `"ports":[10000]`, `"uris":["http://files/a.tgz"]`, `"cmd":null`)
	sim.SetVersion(Version18)
	sim.expect(t, http.StatusOK, http.MethodGet, "/v2/apps/web", "", `"networks":[{"mode":"container/bridge"}]`, `"maxLaunchDelaySeconds":3600`)
	if sim.Launches("/web") != 1 {
		t.Errorf("%d launches, want 1", sim.Launches("/web"))
	}
}

func TestScriptedFailures(t *testing.T) {
	for settings, want := range map[string]string{
		`"cmd":"exit 3"`:        "Command exited with status 3",
		`"cmd":"eat-memory"`:    "Memory limit exceeded",
		`"cmd":"agent-removed"`: "removed: health check timed out",
		`"cmd":"loses-agent"`:   taskUnreachable,
		`"container":{"docker":{"image":"no-such-image"}}`:                                                         "pull no-such-image",
		`"cmd":"serve","uris":["http://files/no-such-file"]`:                                                       "Failed to fetch all URIs",
		`"cmd":"never-healthy","healthChecks":[{"portIndex":0,"gracePeriodSeconds":0,"maxConsecutiveFailures":1}]`: "health check failed. Reason: 500",
	} {
		t.Run(want, func(t *testing.T) {
			sim := simulate(t, Options{})
			sim.create(t, `{"id":"/web",`+settings+`}`)
			sim.wait(time.Second)
			sim.expect(t, http.StatusOK, http.MethodGet, "/v2/apps/web", "", want)
		})
	}
}

func TestScriptBreaksAndHealsARunningApp(t *testing.T) {
	sim := simulate(t, Options{})
	sim.create(t, webApp)
	sim.Script("/web", "exit 1")
	sim.wait(100 * time.Millisecond)
	sim.expect(t, http.StatusOK, http.MethodGet, "/v2/apps/web", "", `"tasksRunning":0`, "status 1")
	sim.Script("/web", "")
	sim.wait(5 * time.Second)
	sim.expect(t, http.StatusOK, http.MethodGet, "/v2/apps/web", "", `"tasksRunning":2`)
}

func TestAStuckDeploymentLocksItsAppUntilForced(t *testing.T) {
	sim := simulate(t, Options{})
	sim.create(t, `{"id":"/web","cmd":"serve","mem":100000}`)
	sim.expect(t, http.StatusOK, http.MethodGet, "/v2/queue", "", `{"reason":"InsufficientMemory","declined":3,"processed":3}`)
	sim.expect(t, http.StatusConflict, http.MethodPut, "/v2/apps/web", `{"mem":32}`, "locked")
	sim.expect(t, http.StatusOK, http.MethodPut, "/v2/apps/web?force=true", `{"mem":32}`)
	sim.wait(time.Second)
	sim.expect(t, http.StatusOK, http.MethodGet, "/v2/apps/web", "", `"tasksRunning":1`, `"deployments":[]`)
}

func TestDependenciesOrderADeployment(t *testing.T) {
	sim := simulate(t, Options{})
	sim.expect(t, http.StatusOK, http.MethodPut, "/v2/apps",
		`[{"id":"/shop/web","cmd":"serve","dependencies":["/shop/db"]},{"id":"/shop/db","cmd":"db slow-start"}]`)
	sim.wait(time.Second)
	if sim.Launches("/shop/web") != 0 {
		t.Error("the web app was launched before its database ran")
	}
	sim.wait(2 * time.Second)
	sim.expect(t, http.StatusOK, http.MethodGet, "/v2/apps/shop/web", "", `"tasksRunning":1`)
	sim.expect(t, http.StatusOK, http.MethodGet, "/v2/groups/shop", "", `"id":"/shop/db"`, `"id":"/shop/web"`)
	sim.expect(t, http.StatusUnprocessableEntity, http.MethodPut, "/v2/apps/shop/db", `{"dependencies":["/shop/web"]}`, "cyclic")
	sim.expect(t, http.StatusOK, http.MethodDelete, "/v2/groups/shop", "")
	if ids := sim.AppIDs(); len(ids) != 0 {
		t.Errorf("%v outlived their group", ids)
	}
}

func overHTTP(t *testing.T, method, url, authorization, body string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", authorization)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(answer)
}

func TestAServiceAccountsTokenExpires(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	sim := simulate(t, Options{
		BasePath: "/service/marathon", ServiceAccounts: map[string]*rsa.PublicKey{"ci": &key.PublicKey}, TokenLifetime: time.Minute,
	})
	claim, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{"uid": "ci", "exp": time.Now().Add(time.Hour).Unix()}).SignedString(key)
	if err != nil {
		t.Fatal(err)
	}
	if status, _ := overHTTP(t, http.MethodPost, sim.LoginURL(), "", string(encode(login{"other", claim}))); status != http.StatusUnauthorized {
		t.Errorf("another account's login gave %d", status)
	}
	_, answer := overHTTP(t, http.MethodPost, sim.LoginURL(), "", string(encode(login{"ci", claim})))
	token := "token=" + convert[login](parseAnswer(answer)).Token
	for _, want := range []int{http.StatusOK, http.StatusUnauthorized} {
		if status, _ := overHTTP(t, http.MethodGet, sim.URL()+"/v2/apps", token, ""); status != want {
			t.Errorf("got %d, want %d", status, want)
		}
		sim.wait(2 * time.Minute)
	}
}

func TestLeadershipAndTheRequestLog(t *testing.T) {
	sim := simulate(t, Options{Nodes: 2})
	standby := sim.URLs()[1]
	overHTTP(t, http.MethodPost, standby+"/v2/apps", "", webApp)
	sim.SetLeaderless(true)
	if status, _ := overHTTP(t, http.MethodGet, standby+"/v2/apps/web", "", ""); status != http.StatusBadGateway {
		t.Errorf("with no leader: %d", status)
	}
	sim.SetLeaderless(false)
	sim.Failover()
	if _, answer := overHTTP(t, http.MethodGet, standby+"/v2/leader", "", ""); !strings.Contains(answer, sim.address(1)) {
		t.Errorf("after a failover: %s", answer)
	}
	if all, writes, others := sim.Requests(), sim.WritesTo("web"), sim.WritesTo("/db"); len(all) != 3 || len(writes) != 1 || len(others) != 0 {
		t.Errorf("logged %v, of which %v wrote to the app and %v to another", all, writes, others)
	}
}
