package manifest

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

// BuiltinKey returns the key of an object whose kind is given in any case, if that kind is Kubernetes' own.
func BuiltinKey(kind, namespace, name string) (Key, bool) {
	for spelled, known := range builtinKinds {
		if strings.EqualFold(spelled, kind) {
			return Key{Group: known.group, Kind: spelled, Namespace: namespace, Name: name}, true
		}
	}
	return Key{}, false
}

// ComesFromTerraform reports whether a Terraform provider has written a live object as a whole. Some take any name for
// their field manager, or use kubectl's, so the author of an object that is known to be Terraform's counts too.
func ComesFromTerraform(live, known definition.Object) bool {
	managers, author := managersOf(live), mainAuthor(live)
	// An object with only a name, such as a bare ServiceAccount, has no manager at all. "Terraform" also
	// writes single fields, for kubernetes_labels and the like, whereas "HashiCorp" manages whole objects.
	return len(managers) == 0 || slices.ContainsFunc(managers, isHashicorp) || author.isTerraform() || author.name != "" && author.name == mainAuthor(known).name
}

// isTerraform knows HashiCorp's provider, both kubectl providers, which send its user agent, and those that go by their program's name.
func (m manager) isTerraform() bool {
	return m.name == "HashiCorp" || m.name == "Terraform" || strings.HasPrefix(m.name, "terraform-provider-")
}

// HasController reports whether another object controls a live one.
func HasController(live definition.Object) bool {
	return slices.ContainsFunc(definition.Objects(live, "metadata", "ownerReferences"), func(owner definition.Object) bool { return owner["controller"] == true })
}

// Declare stops taking for one of HashiCorp's defaults each value that a definition writes out, so that its removal is a change.
func (m *Memo) Declare(object app.Object) {
	record := m.Records[object.Key]
	written := normalOf(object.Source)
	for _, path := range hashicorpDefaultsIn(written) {
		delete(record.Assigned, path.String())
	}
	m.store(object.Key, record)
}
