package secrets

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func TestWaitsAndRestartsHideASecretThatTheyWereNeverGiven(t *testing.T) {
	onEach(t, crossplatform.Kinds, func(_ *testing.T, s stage) {
		s.declare(s.definition(app{env: map[string]string{"LOGIN": placeholder}, says: "denied for $LOGIN"}), crossplatform.NoWait, fromSecrets)
		s.Apply()
		results := s.waitsFail()
		if s.Kind != crossplatform.YARNJob {
			restarted := s.outsider().Invoke(crossplatform.RestartAction, s.ID(), crossplatform.FailingWait).ExpectExit(1).ExpectError("Restart of")
			s.expectHidden("the output of appdeploy_restart", restarted.Text())
			results = append(results, restarted)
		}
		for _, result := range results {
			switch {
			case s.Kind == crossplatform.YARNJob: // YARN never shows a job's variables, so nothing could be redacted.
				result.ExpectError("withheld").ExpectNot("denied for")
			case s.Kind.OnMarathon(): // The mark names the image, and not where in it the secret is.
				result.ExpectError("pull (secret)")
			default:
				result.ExpectError("denied for")
			}
		}
	})
}

func TestAWaitsErrorHasTheRedactedLogLines(t *testing.T) {
	s := onKubernetes(t)
	s.Kube().Apply(crossplatform.Manifests(secret(s.password),
		crossplatform.Workload{Name: "web", Script: "echo stopped at step $((40+1)) as $LOGIN; exit 3", Container: readsSecret}.String()))
	for _, result := range s.waitsFail() {
		result.ExpectError(logLine + " as $LOGIN")
	}

	t.Log("a user who may not read the Secret gets none of them")
	user := s.Kube().RestrictedUser(`[{apiGroups: [apps, ""], resources: [deployments, replicasets, pods, pods/log, events, services], verbs: [get, list]}]`)
	other := s.outsider()
	other.Write("provider.tf", user.ProviderBlock())
	s.expectHidden("the output", other.Invoke(crossplatform.WaitAction, s.ID(), strictWait).ExpectExit(1).ExpectError("withheld").ExpectNot(logLine).Text())
}

// No real server quotes an app in these answers on request, so the test has a Marathon of its own that does.
func TestAServersWordsInWarningsAndRefusalsAreRedacted(t *testing.T) {
	t.Parallel()
	s := stage{t: t, password: newPassword()}
	inCommand := stage{t: t, password: newPassword()}
	live := fmt.Sprintf(`{"id": "/web", "cmd": %q, "instances": 1, "version": "2020-01-01T00:00:00.000Z", "env": {"LOGIN": %q}, "tasks": []}`, inCommand.password, s.password)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Method == http.MethodPut:
			w.WriteHeader(http.StatusUnprocessableEntity)
			fmt.Fprintf(w, `{"message": "a plugin refuses %s and %s"}`, s.password, inCommand.password)
		case r.URL.Path == "/v2/info":
			fmt.Fprint(w, `{"name": "marathon", "version": "1.3.0", "leader": "here"}`)
		case r.URL.Path == "/v2/apps":
			fmt.Fprintf(w, `{"apps": [%s]}`, live)
		case strings.HasPrefix(r.URL.Path, "/v2/apps/web"):
			fmt.Fprintf(w, `{"app": %s}`, live)
		default:
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"message": "the queue chokes on %s"}`, s.password)
		}
	}))
	t.Cleanup(server.Close)
	w := tfcli.New(t)
	w.Write("provider.tf", fmt.Sprintf("provider \"appdeploy\" {\nmarathon = { endpoints = [%q] }\n}", server.URL))
	for _, reader := range []string{`"appdeploy_marathon_app" "web" { name = "/web" }`, `"appdeploy_apps" "all" { platform = "marathon" }`} {
		w.Config("data " + reader)
		s.expectHidden("the warning of "+reader, w.Run("plan").ExpectExit(0).ExpectWarning("chokes on $LOGIN").Text())
	}

	w.Config("action \"appdeploy_restart\" \"web\" {\nconfig {\nplatform = \"marathon\"\nid = \"/web\"\n}\n}")
	refused := w.StartApply("-invoke=action.appdeploy_restart.web").Wait().ExpectExit(1).ExpectError("a plugin refuses", "(the value of cmd)")
	s.expectHidden("the refusal", refused.Text())
	inCommand.expectHidden("the refusal", refused.Text())
}
