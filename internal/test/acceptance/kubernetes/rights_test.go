package kubernetes

import (
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
)

func TestMissingRightsLoseNothing(t *testing.T) {
	s := newSite(t)
	s.tf.Setenv("APPDEPLOY_REASON", "release 1")
	release := documents(configMap("a", "a"), service("web"))
	const configMaps = `{apiGroups: [""], resources: [configmaps], verbs: [get, create, patch]}`
	limited := s.RestrictedUser(`[` + configMaps + `, {apiGroups: [""], resources: [services], verbs: [get]}]`)

	s.tf.Config(limited.ProviderBlock(), s.resource("app", release))
	s.tf.ApplyFails(s.key("Service", "web"), "cannot patch").ExpectWarning("Unable to record the reason")
	expect(t, "id", s.tf.Resource(address).ID, s.key("ConfigMap", "a"))
	s.tf.Run("destroy", "-auto-approve").ExpectExit(1).ExpectError(s.key("ConfigMap", "a"), "cannot delete")

	s.tf.Run("untaint", address).ExpectExit(0)
	s.deploy(release)

	// An object that may not be read has not gone.
	s.tf.Config(s.RestrictedUser(`[`+configMaps+`]`).ProviderBlock(), s.resource("app", release))
	s.tf.ApplyFails(s.key("Service", "web"), "cannot get")
	s.configure(release)
	s.tf.ExpectEmptyPlan()
}

func TestReadOnlyUserCanPlan(t *testing.T) {
	cluster.Long(t)
	s := newSite(t)
	s.deploy(configMap("a", "a"))
	reader := s.RestrictedUser(`[{apiGroups: [""], resources: [configmaps], verbs: [get]}]`)
	s.tf.Config(reader.ProviderBlock(), s.resource("app", configMap("a", "b")))
	plan := s.tf.Plan()
	plan.ExpectAction(address, "update")
	plan.ExpectWarning("could not check")
	s.tf.ApplyFails("forbidden")
}
