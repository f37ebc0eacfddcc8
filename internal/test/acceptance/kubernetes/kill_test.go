package kubernetes

import (
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// killOnce kills an apply as soon as an object exists.
func (s *site) killOnce(plural, name string) {
	s.t.Helper()
	apply := s.tf.StartApply()
	cluster.Eventually(s.t, plural+"/"+name, func() bool { return s.exists(plural, name) })
	apply.Kill()
	apply.Wait()
}

func TestCreateKilledBetweenWavesGoesOnAfterTheImport(t *testing.T) {
	s := newSite(t)
	s.configure(documents(
		object("Secret", "db", "stringData: {password: hunter2}"),
		workload{kind: "Job", name: "migrate", container: `command: ["true"], ` + reading("gate")}.String(),
		workload{name: "web", metadata: wave(1)}.String(),
	), quickWait)
	s.killOnce("jobs", "migrate")
	migration := s.meta("jobs", "migrate").UID

	s.tf.Write("import.tf", importBlock(printedID(t, s.tf.ApplyFails("killed"))))
	s.Apply(configMap("gate", "open"))
	s.tf.Apply()
	finished := fetch[batchv1.Job](s, "jobs", "migrate")
	expect(t, "the migration", finished.UID, migration)
	expect(t, "the Deployment came before the migration's end", s.liveDeployment("web").CreationTimestamp.Time.Before(finished.Status.CompletionTime.Time), false)
	s.tf.ExpectEmptyPlan()
	s.tf.Destroy()
	expect(t, "anything left", s.exists("secrets", "db") || s.exists("jobs", "migrate") || s.exists("deployments", "web"), false)
}

// State knows nothing of what a killed update added, so the plan cannot compare it with the corrected definition.
func TestCorrectionReachesWhatAKilledUpdateAdded(t *testing.T) {
	s := newSite(t)
	release := func(value, image, command string) string {
		return documents(configMap("base", "a"), configMap("settings", value),
			workload{name: "reader", container: reading("settings")}.String(),
			workload{name: "web", image: image, spec: "replicas: 0"}.String(),
			workload{kind: "Job", name: "load", pod: "terminationGracePeriodSeconds: 0", container: "command: [" + command + "]"}.String())
	}
	s.deploy(configMap("base", "a"))
	s.configure(release("a", cluster.Image, `sleep, "3600"`), quickWait)
	s.killOnce("jobs", "load")
	pods := s.awaitPods("reader", 1)

	s.configure(release("b", cluster.OtherImage, `"true"`), quickWait)
	s.tf.Plan().ExpectWarning("costs more than an update", "means: recreate", "restart of "+s.key("Deployment", "reader"))
	s.tf.Apply(tfcli.PlanFile)
	expect(t, "image", s.liveDeployment("web").Spec.Template.Spec.Containers[0].Image, cluster.OtherImage)
	expect(t, "succeeded pods of the Job", fetch[batchv1.Job](s, "jobs", "load").Status.Succeeded, 1)
	s.expectPodsReplaced("reader", pods)
	s.tf.ExpectEmptyPlan()
}

// The state that a killed update leaves has no placeholder, so the written value looks like anyone's edit.
func TestAKilledUpdatesFirstSecretIsNotSavedAsDrift(t *testing.T) {
	s := newSite(t)
	s.deploy(configMap("settings", "plain"))
	s.tf.Write("variables.tf", "variable \"password\" {\ntype = string\nephemeral = true\n}\n")
	s.tf.Setenv("TF_VAR_password", "hunter2")
	secrets := "secrets_wo = { password = var.password }"
	release := configMap("settings", "((secret.password))")
	s.configure(documents(release, workload{name: "web", pod: "schedulerName: nobody"}.String()), secrets)
	s.killOnce("deployments", "web")

	shown := s.tf.Refresh().Text() + s.tf.Read("terraform.tfstate") + string(s.tf.Resource(address).Private) + s.tf.Plan().JSON
	expect(t, "output or state holds the secret", strings.Contains(shown, "hunter2"), false)

	s.deploy(release, secrets)
	expect(t, "the value", fetch[corev1.ConfigMap](s, "configmaps", "settings").Data["VALUE"], "hunter2")
	s.tf.ExpectEmptyPlan()
}
