package kubernetes

import (
	"encoding/base64"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func claim(mode string) string {
	return object("PersistentVolumeClaim", "data", "spec: {accessModes: ["+mode+"], resources: {requests: {storage: 1Gi}}}")
}

func TestReplaceAfterAFailedCreateKeepsTheData(t *testing.T) {
	s := newSite(t)
	release := func(command string) string {
		return documents(claim("ReadWriteOnce"), workload{kind: "Job", name: "load", container: `command: ["` + command + `"]`}.String())
	}
	s.configure(release("false"))
	s.tf.ApplyFails("terraform untaint")
	uid := s.meta("persistentvolumeclaims", "data").UID

	s.configure(release("true"))
	s.tf.Apply().ExpectWarning("keeps stored data", s.key("PersistentVolumeClaim", "data"))
	expect(t, "the claim", s.meta("persistentvolumeclaims", "data").UID, uid)
}

func TestSecretThatIsEchoedOrMissing(t *testing.T) {
	s := newSite(t)
	s.tf.Setenv("TF_LOG", "TRACE")
	s.tf.Setenv("TF_VAR_password", "hunter2 & co")
	s.tf.Write("variables.tf", "variable \"password\" {\ntype = string\nephemeral = true\n}\n")
	const secrets = "secrets_wo = { password = var.password }"
	job := func(container string) string {
		return workload{kind: "Job", name: "load", container: container}.String()
	}

	s.configure(job("args: [((secret.token))]"), secrets)
	s.tf.PlanFails("token", "secrets_wo")

	// The server quotes a value that it refuses.
	s.configure(job("workingDir: /, imagePullPolicy: ((secret.password))"), secrets)
	s.tf.ApplyFails("imagePullPolicy").ExpectNot("hunter2")

	s.configure(job(`env: [{name: P, value: ((secret.password))}], command: [sh, -c, 'echo "login as $P refused"; exit 1']`), secrets)
	s.tf.ApplyFails("login as").ExpectNot("hunter2")
	s.tf.Refresh().ExpectNot("hunter2")
	expect(t, "state holds the secret", strings.Contains(s.tf.Read("terraform.tfstate")+string(s.tf.Resource(address).Private), "hunter2"), false)
}

func TestStoredDataIsNotDeletedUnasked(t *testing.T) {
	s := newSite(t)
	s.deploy(documents(claim("ReadWriteOnce"), configMap("a", "a")))
	uid := s.meta("persistentvolumeclaims", "data").UID

	s.configure(configMap("a", "a"))
	s.tf.PlanFails(s.key("PersistentVolumeClaim", "data"), "allow_data_loss")
	s.configure(documents(claim("ReadWriteMany"), configMap("a", "a")))
	s.tf.PlanFails("allow_data_loss")
	s.configure(documents(claim("ReadWriteOnce"), configMap("a", "a")))
	s.tf.Run("apply", "-auto-approve", "-replace", address).ExpectExit(0).ExpectWarning("allow_data_loss")
	expect(t, "the claim", s.meta("persistentvolumeclaims", "data").UID, uid)

	s.change("recreate", documents(claim("ReadWriteMany"), configMap("a", "a")), "allow_data_loss = true")
	expect(t, "same claim", s.meta("persistentvolumeclaims", "data").UID == uid, false)
	s.deploy(documents(claim("ReadWriteMany"), configMap("a", "a")))
	s.tf.Destroy()
	expect(t, "the claim exists", s.exists("persistentvolumeclaims", "data"), false)
}

func TestWriteOnlySecrets(t *testing.T) {
	s := newSite(t)
	s.tf.Setenv("TF_LOG", "TRACE")
	s.tf.Write("variables.tf", "variable \"password\" {\ntype = string\nephemeral = true\n}\n")
	release := func(label string) string {
		return documents(
			strings.Replace(object("Secret", "db", "stringData: {password: ((secret.password))}\ndata: {again: ((secret.password))}"),
				"name: db", "name: db, labels: {step: "+label+"}", 1),
			workload{name: "web", container: "envFrom: [{secretRef: {name: db}}]"}.String(),
		)
	}
	apply := func(password, label, version string) {
		t.Helper()
		s.tf.Setenv("TF_VAR_password", password)
		s.configure(release(label), quickWait, "secrets_wo = { password = var.password }", "secrets_wo_version = "+version)
		plan := s.tf.Plan()
		applied := s.tf.Apply()
		everything := plan.JSON + plan.Text() + applied.Text() + s.tf.Read("terraform.tfstate") + string(s.tf.Resource(address).Private)
		for _, form := range []string{"hunter", base64.StdEncoding.EncodeToString([]byte(password))} {
			expect(t, "output or state holds "+form, strings.Contains(everything, form), false)
		}
	}
	expectStored := func(password string) {
		t.Helper()
		data := fetch[corev1.Secret](s, "secrets", "db").Data
		expect(t, "stringData's value", string(data["password"]), password)
		expect(t, "data's value", string(data["again"]), password)
	}
	const first, second = "hunter2 \"quoted\"\nkey: value", "hunter3"

	apply(first, "a", "1")
	expectStored(first)
	pods := s.pods("web")

	// Without a new version, the running pods and the Secret that they read must keep agreeing.
	apply(second, "b", "1")
	expectStored(first)
	s.expectPodsKept("web", pods)

	apply(second, "b", "2")
	expectStored(second)
	s.expectPodsReplaced("web", pods)
	s.tf.ExpectEmptyPlan()
}
