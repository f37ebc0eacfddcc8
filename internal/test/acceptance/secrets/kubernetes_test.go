package secrets

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	readsSecret  = "envFrom: [{secretRef: {name: login}}]"
	mountsSecret = "volumeMounts: [{name: login, mountPath: /login}]"
)

func secret(value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {LOGIN: %q}", value)
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestASiblingResourcesSecretIsNotRepeated(t *testing.T) {
	t.Parallel()
	fromVariable, fromFile := lastWords("denied for $LOGIN"), lastWords("denied for `cat /login/LOGIN`")
	for name, reader := range map[string]crossplatform.Workload{
		"envFrom":      {Script: fromVariable, Container: readsSecret},
		"secretKeyRef": {Script: fromVariable, Container: "env: [{name: LOGIN, valueFrom: {secretKeyRef: {name: login, key: LOGIN}}}]"},
		"volume":       {Script: fromFile, Container: mountsSecret, Pod: "volumes: [{name: login, secret: {secretName: login}}]"},
		"projected":    {Script: fromFile, Container: mountsSecret, Pod: "volumes: [{name: login, projected: {sources: [{secret: {name: login}}]}}]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := onKubernetes(t)
			reader.Name = "web"
			s.Write("sibling.tf", s.BlockWith("login", tfcli.Quote(secret(placeholder)), fromSecrets))
			s.declare(reader.String(), strictWait, "depends_on = [appdeploy_kubernetes_app.login]")
			s.expectHiddenAfter(s.ApplyFails("denied for"))
			s.expectNotInStateFile()
		})
	}
}

// printedLogsCommand takes the words after kubectl for as long as they are arguments of `kubectl logs`.
var printedLogsCommand = regexp.MustCompile(`kubectl((?: (?:logs|(?:-n|--namespace|-c|--container)[ =][\w-]+|--?[a-z][\w=-]*|(?:\w+/)?web[\w-]*))+)`)

func TestWordsAreWithheldFromAUserWhoMayNotReadTheSecret(t *testing.T) {
	s := onKubernetes(t)
	k := s.Kube()
	k.Apply(secret(s.password))
	const deploy = `{apiGroups: [apps], resources: [deployments, replicasets], verbs: [get, list, create, patch, delete]},
  {apiGroups: [""], resources: [pods, pods/log, events, services], verbs: [get, list]}`
	s.Write("provider.tf", k.RestrictedUser("["+deploy+"]").ProviderBlock())
	s.declare(crossplatform.Workload{Name: "web", Script: lastWords("denied for $LOGIN at step $((40+1))"), Container: readsSecret}.String(), strictWait)
	failed := s.ApplyFails("failed")
	s.expectHidden("the apply's output", failed.Text())
	s.Write("readers.tf", s.DataSource(crossplatform.App{}))
	s.Refresh()
	s.expectNotInStateFile()
	failed.ExpectError("withheld").ExpectNot("at step 41")

	t.Log("the error's advice leads to the words")
	advice := strings.Join(failed.Errors(), "\n")
	if command := printedLogsCommand.FindStringSubmatch(advice); command != nil {
		if log := k.Kubectl(strings.Fields(command[1])...); !strings.Contains(log, "at step 41") {
			t.Errorf("kubectl%s printed %q", command[1], log)
		}
	} else if !strings.Contains(strings.ToLower(advice), "secret") || !strings.Contains(advice, "get") {
		t.Errorf("the error names neither a kubectl command nor the right to get the Secret: %s", advice)
	}
	s.Write("provider.tf", k.RestrictedUser("["+deploy+`, {apiGroups: [""], resources: [secrets], verbs: [get]}]`).ProviderBlock())
	s.expectHidden("the output of a user who may read it", s.ApplyFails("at step 41").Text())
}

func TestARefusedLabelsValueIsNotRepeated(t *testing.T) {
	s := onKubernetes(t)
	labelled := func(value string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, labels: {tenant: %q}}", value)
	}
	s.declare(labelled(s.password + "!"))
	s.expectHidden("the refusal of a create", s.ApplyFails("labels").Text())
	s.declare(labelled("valid"))
	s.Apply()
	s.declare(labelled(s.password + "!"))
	s.expectHidden("the refusal of an update", s.ApplyFails("labels").Text())
}

func TestAPlaceholderInBase64IsFilled(t *testing.T) {
	s := onKubernetes(t)
	const url = "mysql://orders:%s@db/orders"
	s.declare(fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: login}\ndata: {alone: %s, url: %s}",
		encode(placeholder), encode(fmt.Sprintf(url, placeholder))), fromSecrets)
	applied := s.Apply().ExpectNot("Warning")
	var live corev1.Secret
	s.Kube().Get("/api/v1/namespaces/"+s.Kube().Namespace+"/secrets/login", &live)
	if string(live.Data["alone"]) != s.password || string(live.Data["url"]) != fmt.Sprintf(url, s.password) {
		t.Fatalf("the Secret holds %s", live.Data)
	}
	s.expectHidden("the apply's output", applied.Text())
	s.ExpectEmptyPlan()
	s.Refresh()
	s.expectNotInStateFile()
}

func TestAnImportLeavesOutCopiesOfASecretsValue(t *testing.T) {
	t.Parallel()
	for name, copyOf := range map[string]func(password string) (object, field string){
		"in an annotation": func(password string) (string, string) {
			return "secret/login", fmt.Sprintf(`example.com/source={"stringData": {"LOGIN": %q}}`, password)
		},
		"in base64": func(password string) (string, string) {
			return "secret/login", fmt.Sprintf(`example.com/source={"data": {"LOGIN": %q}}`, encode(password))
		},
		"on another object": func(password string) (string, string) {
			return "configmap/settings", "example.com/connection=user=orders password=" + password
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := onKubernetes(t)
			k := s.Kube()
			k.Kubectl("create", "secret", "generic", "login", "--from-literal=LOGIN="+s.password, "--field-manager=installer")
			k.Kubectl("create", "configmap", "settings", "--from-literal=colour=turquoise", "--field-manager=installer")
			object, annotation := copyOf(s.password)
			k.Kubectl("annotate", object, annotation, "--field-manager=installer")

			audit := k.Audit()
			s.Write("import.tf", fmt.Sprintf("import {\nto = %s\nid = \"Secret/%[2]s/login,ConfigMap/%[2]s/settings\"\n}\n", s.Address, k.Namespace))
			s.expectHidden("the plan", s.Run("plan", "-generate-config-out=generated.tf").ExpectExit(0).Text())
			generated := s.Read("generated.tf")
			s.expectHidden("the generated configuration", generated)
			if !strings.Contains(generated, "turquoise") {
				t.Errorf("the generated configuration lacks a value that is no secret:\n%s", generated)
			}
			s.expectHidden("the apply's output", s.Apply().Text())
			s.ExpectEmptyPlan()
			s.Refresh()
			s.expectNotInStateFile()
			audit.ExpectNoWrites()
		})
	}
}
