package manifest

import (
	"encoding/base64"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	ownAnnotationPrefix   = "appdeploy/"
	lastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"
)

// bookkeepingPrefixes start the annotations that tools and controllers keep
// for themselves, and that a manifest holds only when it was copied from a cluster.
var bookkeepingPrefixes = []string{
	ownAnnotationPrefix,
	lastAppliedAnnotation,
	"deployment.kubernetes.io/",
	"deprecated.daemonset.template.generation",
	"batch.kubernetes.io/job-tracking",
	"autoscaling.alpha.kubernetes.io/conditions",
	"autoscaling.alpha.kubernetes.io/current-metrics",
	"pv.kubernetes.io/bind-completed",
	"pv.kubernetes.io/bound-by-controller",
	"volume.kubernetes.io/storage-provisioner",
	"volume.beta.kubernetes.io/storage-provisioner",
	"kubernetes.io/service-account.uid",
}

func dropBookkeeping(metadata definition.Object) {
	dropEntries(metadata, "annotations", func(name string, _ definition.Node) bool {
		return name != waveAnnotation &&
			slices.ContainsFunc(bookkeepingPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

// renameServiceAccount replaces the deprecated serviceAccount, which the server ignores once the object has a serviceAccountName.
func renameServiceAccount(pod definition.Object) {
	if name := definition.At[string](pod, "serviceAccount"); name != "" && is("serviceAccountName", "")(pod) {
		pod["serviceAccountName"] = name
	}
	delete(pod, "serviceAccount")
}

// mergeStringData moves stringData into data, as the server does. Otherwise a key dropped from stringData
// would stay in the Secret. Text with a placeholder is encoded once it is filled.
func mergeStringData(secret definition.Object) {
	data := objectAt(secret, "data")
	// A template encodes a placeholder under data like any other value.
	for name := range data {
		if plain := secrets.DecodeBase64(definition.At[string](data, name)); secrets.HasPlainPlaceholder(plain) {
			data[name] = plain
		}
	}
	for name, value := range objectAt(secret, "stringData") {
		if data == nil {
			data = definition.Object{}
			secret["data"] = data
		}
		text, _ := value.(string)
		if !secrets.HasPlainPlaceholder(text) {
			text = base64.StdEncoding.EncodeToString([]byte(text))
		}
		data[name] = text
	}
	delete(secret, "stringData")
}

func dropNameLabel(namespace definition.Object) {
	dropEntries(objectAt(namespace, "metadata"), "labels", func(name string, _ definition.Node) bool {
		return name == "kubernetes.io/metadata.name"
	})
}

func dropProtectionFinalizers(storage definition.Object) {
	metadata := objectAt(storage, "metadata")
	if finalizers, ok := metadata["finalizers"].(definition.List); ok {
		metadata["finalizers"] = slices.DeleteFunc(finalizers, func(finalizer definition.Node) bool {
			return finalizer == "kubernetes.io/pvc-protection" || finalizer == "kubernetes.io/pv-protection"
		})
	}
}

// dropGeneratedSelector removes the labels by which the server ties pods to
// their Job. The server refuses labels that were copied from an earlier Job.
func dropGeneratedSelector(job definition.Object) {
	spec := objectAt(job, "spec")
	if definition.At[bool](spec, "manualSelector") {
		return
	}
	generated := func(label string, _ definition.Node) bool {
		label = strings.TrimPrefix(label, "batch.kubernetes.io/")
		return label == "controller-uid" || label == "job-name"
	}
	dropEntries(objectAt(spec, "selector"), "matchLabels", generated)
	dropEntries(objectAt(spec, "template", "metadata"), "labels", generated)
	if labels := objectAt(job, "metadata", "labels"); labels["controller-uid"] != nil || labels["batch.kubernetes.io/controller-uid"] != nil {
		dropEntries(objectAt(job, "metadata"), "labels", generated)
	}
}

// dropAggregatedRules leaves the rules of an aggregated role to its controller, which overwrites them.
func dropAggregatedRules(role definition.Object) {
	if role["aggregationRule"] != nil {
		delete(role, "rules")
	}
}
