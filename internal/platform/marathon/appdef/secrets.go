package appdef

import (
	"maps"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// ConfidentialLabel holds the secrets.Paths of an app that has write-only secrets. It is never compared, and
// changes only in a request that replaces the definition, and so restarts the app anyway.
const ConfidentialLabel = "APPDEPLOY_CONFIDENTIAL"

// markSecrets gives a request the label, if the normal form that it stands for has placeholders.
func markSecrets(body, normal object) {
	if paths := secrets.PathsOf(normal); len(paths) > 0 {
		labels := object{}
		maps.Copy(labels, definition.At[object](body, "labels"))
		labels[ConfidentialLabel] = paths.Mark()
		body["labels"] = labels
	}
}

func dropSecretMark(tree object) {
	labels := definition.At[object](tree, "labels")
	if delete(labels, ConfidentialLabel); len(labels) == 0 {
		delete(tree, "labels")
	}
}

func (l Live) secretMark() string {
	return definition.At[string](l.printed, "labels", ConfidentialLabel)
}

// WithoutSecrets returns a normal form of the live app with placeholders where its label says that secrets are.
func (l Live) WithoutSecrets(normal definition.Object) definition.Object {
	return secrets.ReadMark(l.secretMark()).Hide(normal, definition.At[string](normal, "id"))
}
