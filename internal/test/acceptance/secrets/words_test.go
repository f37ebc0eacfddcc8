package secrets

import (
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
)

func TestASensitiveVariableInEnvIsNotRepeated(t *testing.T) {
	onEach(t, crossplatform.Kinds, func(_ *testing.T, s stage) {
		s.declare(s.definition(app{env: map[string]string{"LOGIN": s.password}, says: "denied for $LOGIN"}), crossplatform.FailingWait)
		s.expectHiddenAfter(s.ApplyFails("denied for"))
	})
}

func TestAValuesNameTakesItsPlace(t *testing.T) {
	onEach(t, crossplatform.Kinds, func(_ *testing.T, s stage) {
		// The port is too short to count as a secret. It also tells the app's words from a quote of its command.
		env := map[string]string{"DB_HOST": "orders.db.example", "DB_PORT": "5432"}
		s.declare(s.definition(app{env: env, says: "cannot reach $DB_HOST:$DB_PORT"}), crossplatform.FailingWait)
		s.ApplyFails("cannot reach $DB_HOST:5432").ExpectNot("orders.db.example")
	})
}

func TestAPasswordInAURLIsNotRepeated(t *testing.T) {
	t.Parallel()
	t.Run("printed without its URL", func(t *testing.T) {
		onEach(t, crossplatform.Kinds, func(_ *testing.T, s stage) {
			says := "denied for `echo $DB_URL | cut -d: -f3 | cut -d@ -f1`"
			if s.Kind.OnMarathon() {
				says = "denied for " + s.password
			}
			s.declare(s.definition(app{env: map[string]string{"DB_URL": "mysql://orders:" + s.password + "@db/orders"}, says: says}), crossplatform.FailingWait)
			s.expectHiddenAfter(s.ApplyFails("denied for"))
		})
	})
	t.Run("in a URL that the app puts together", func(t *testing.T) {
		onEach(t, crossplatform.Kinds, func(_ *testing.T, s stage) {
			// Each piece is too short to count as a secret.
			env := map[string]string{"P1": s.password[:7], "P2": s.password[7:14], "P3": s.password[14:]}
			s.declare(s.definition(app{env: env, says: "denied at mysql://orders:$P1$P2$P3@db/orders"}), crossplatform.FailingWait)
			s.expectHiddenAfter(s.ApplyFails("denied at", "@db/orders"))
		})
	})
}

func TestTheLiveSecretIsHiddenWhenTheGivenOneDiffers(t *testing.T) {
	onEach(t, crossplatform.Platforms, func(_ *testing.T, s stage) {
		release := func(healthy bool) string {
			if s.Kind != crossplatform.Kubernetes {
				return s.definition(app{env: map[string]string{"LOGIN": placeholder}, says: "denied for $LOGIN", healthy: healthy})
			}
			script := lastWords("denied for $LOGIN")
			if healthy {
				script = "sleep 3600"
			}
			return crossplatform.Manifests(secret(placeholder), crossplatform.Workload{Name: "web", Script: script, Container: readsSecret}.String())
		}
		s.declare(release(true), crossplatform.QuickWait, fromSecrets)
		s.Apply()

		given := s
		given.password = newPassword()
		s.Setenv("TF_VAR_password", given.password)
		s.declare(release(false), crossplatform.FailingWait, fromSecrets)
		failed := s.ApplyFails("denied for")
		s.expectHiddenAfter(failed)
		s.expectNotInStateFile()
		given.expectHidden("the apply's output", failed.Text())
		given.expectNotInStateFile()
	})
}

// Marathon shows no log.
var kindsWithLogs = []crossplatform.Kind{crossplatform.Kubernetes, crossplatform.YARNService, crossplatform.YARNJob}

// logLine is in no definition, so only the app's output can hold it.
const logLine = "stopped at step 41"

func (s stage) declareLoggingApp() {
	env := map[string]string{"STEP": "41", "LOGIN": s.password}
	s.declare(s.definition(app{env: env, says: "stopped at step $STEP as $LOGIN", logOnly: true}), crossplatform.FailingWait)
}

func TestLogLinesAreInTheApplysErrorOnly(t *testing.T) {
	onEach(t, kindsWithLogs, func(t *testing.T, s stage) {
		s.declareLoggingApp()
		s.ApplyFails(logLine)
		expectNoLogLine := func() {
			t.Helper()
			for address := range s.State() {
				// On YARN this list also has the apps of the other tests.
				if address == "data.appdeploy_apps.all" && s.Kind != crossplatform.Kubernetes {
					continue
				}
				if strings.Contains(s.saved(address), logLine) {
					t.Errorf("%s holds a log line: %s", address, s.Resource(address).Status.Diagnostics)
				}
				if status := s.Resource(address).Status; status.State != "" && !hasExitCode(s, address) {
					t.Errorf("%s has lost the exit code: %s", address, status)
				}
			}
		}
		expectNoLogLine()
		s.addReaders()
		s.Refresh().ExpectNot(logLine)
		expectNoLogLine()
		s.Run("plan").ExpectExit(0).ExpectNot(logLine)
	})
}

func hasExitCode(s stage, address string) bool {
	saved := strings.Join(strings.Fields(s.saved(address)), " ")
	return strings.Contains(saved, `"exit_code": 3`) || strings.Contains(saved, "code 3")
}

func TestLogsInStatusSavesTheRedactedLines(t *testing.T) {
	onEach(t, kindsWithLogs, func(t *testing.T, s stage) {
		s.Write("provider.tf", strings.Replace(s.Read("provider.tf"), "{\n", "{\nlogs_in_status = true\n", 1))
		s.declareLoggingApp()
		s.expectHiddenAfter(s.ApplyFails(logLine))
		addresses := []string{s.Address, s.DataAddress}
		if s.Kind == crossplatform.YARNJob {
			addresses = addresses[:1] // YARN never shows a job's variables, so a data source cannot redact its lines.
		}
		for _, address := range addresses {
			if !strings.Contains(s.saved(address), logLine+" as $LOGIN") {
				t.Errorf("%s lacks the redacted line: %s", address, s.Resource(address).Status)
			}
		}
	})
}

func TestStateKeepsTheTerminationMessage(t *testing.T) {
	s := onKubernetes(t)
	s.declare(s.definition(app{env: map[string]string{"LOGIN": placeholder, "STEP": "41"}, says: "stopped at step $STEP as $LOGIN"}), strictWait, fromSecrets)
	s.expectHiddenAfter(s.ApplyFails(logLine))
	s.expectNotInStateFile()
	for _, address := range []string{s.Address, s.DataAddress} {
		if !strings.Contains(s.saved(address), logLine) {
			t.Errorf("%s lacks the termination message: %s", address, s.Resource(address).Status)
		}
	}
}

func TestAKeyThatNothingUsesGetsAWarning(t *testing.T) {
	crossplatform.Each(t, crossplatform.Kinds, func(t *testing.T, kind crossplatform.Kind) {
		s := newStage(t, kind)
		definition := s.definition(app{env: map[string]string{"LOGIN": placeholder}, says: "registry/web", healthy: true})
		s.declare(definition, fromSecrets)
		if warnings := strings.Join(s.Run("plan").ExpectExit(0).Warnings(), "\n"); strings.Contains(warnings, "secrets_wo") {
			t.Errorf("a warning, though each key is used: %s", warnings)
		}
		s.declare(definition, "secrets_wo = { password = var.password, left_over = var.password }", "secrets_wo_version = 1")
		s.expectHidden("the plan", s.Run("plan").ExpectExit(0).ExpectWarning("secrets_wo", "left_over").Text())
	})
}
