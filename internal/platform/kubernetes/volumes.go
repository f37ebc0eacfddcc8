package kubernetes

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

var ordinal = regexp.MustCompile(`-\d+$`)

// isClaimOfOurs reports a claim that one of the app's StatefulSets has made. It has no owner reference by default, only its name.
func (s *cascade) isClaimOfOurs(claim *kubeapi.Object) bool {
	return claim.SameKind(kubeapi.VolumeClaims) && slices.ContainsFunc(s.Ref.Spec.Objects, func(set app.Object) bool {
		key := keyOf(set)
		return key.Namespace == claim.Namespace && slices.ContainsFunc(definition.Objects(set.Normal, "spec", "volumeClaimTemplates"), func(template definition.Object) bool {
			return definition.At[string](template, "metadata", "name")+"-"+key.Name == ordinal.ReplaceAllString(claim.Name, "")
		})
	})
}

// isEphemeralClaim reports the claim of a generic ephemeral volume, which goes at every restart of its pod.
func isEphemeralClaim(claim *kubeapi.Object) bool {
	return claim.SameKind(kubeapi.VolumeClaims) && slices.ContainsFunc(claim.Meta.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.Kind == kubeapi.Pods.Kind && owner.Controller != nil && *owner.Controller && strings.HasPrefix(claim.Name, owner.Name+"-")
	})
}

// boundClaim returns the key of the claim that a live volume is bound to, or "".
func boundClaim(volume *liveObject) string {
	if !volume.SameKind(volumesResource) || definition.At[string](volume.tree, "status", "phase") != string(corev1.VolumeBound) {
		return ""
	}
	return claimNamedBy(volume.tree)
}

func claimNamedBy(volume definition.Object) string {
	reference := definition.At[definition.Object](volume, "spec", "claimRef")
	if reference == nil {
		return ""
	}
	return kubeapi.VolumeClaims.Ref(definition.At[string](reference, "namespace"), definition.At[string](reference, "name")).String()
}

// addVolumeTies finds the other end of a binding, and the pods for which Kubernetes would hold a claim's deletion back.
func (s *cascade) addVolumeTies(ctx context.Context, holder lookup) error {
	if claim := boundClaim(holder.live); claim != "" {
		uid := definition.At[string](holder.live.tree, "spec", "claimRef", "uid")
		// A volume is written before its claim, so even a claim that goes later blocks its recreation.
		if s.recreates(holder.declared.Key) || !s.own[uid] && !s.losesItsClaim(ctx, holder.live) {
			s.note(holder, app.Needed, "%s, which is bound to it", claim)
		}
	}
	if !holder.live.SameKind(kubeapi.VolumeClaims) {
		return nil
	}
	if err := s.addVolume(ctx, holder); err != nil || s.Occasion != app.Leaving {
		return err
	}
	return s.addUsers(ctx, holder)
}

// losesItsClaim reports that a volume's claim is to be deleted, or has been, which the volume's phase shows only a moment later.
func (s *cascade) losesItsClaim(ctx context.Context, volume *liveObject) bool {
	reference := definition.At[definition.Object](volume.tree, "spec", "claimRef")
	claim, err := s.read(ctx, kubeapi.VolumeClaims.Ref(definition.At[string](reference, "namespace"), definition.At[string](reference, "name")), kubeapi.Direct)
	return err == nil && (claim == nil || claim.terminating() || s.isDoomed(claim.Object))
}

func (s *cascade) addVolume(ctx context.Context, claim lookup) error {
	ref := volumesResource.Ref("", definition.At[string](claim.live.tree, "spec", "volumeName"))
	if ref.Name == "" {
		return nil
	}
	volume, err := s.read(ctx, ref, kubeapi.Direct)
	declared, isDeclared := s.declared[ref.String()]
	_, isWanted := s.wanted[ref.String()]
	switch {
	case kubeapi.IsForbidden(err):
		s.note(claim, app.HoldsData, "%s, if its reclaim policy is Delete", ref)
	case err != nil || volume == nil || s.isDoomed(volume.Object):
		return err
	case definition.At[string](volume.tree, "spec", "persistentVolumeReclaimPolicy") == string(corev1.PersistentVolumeReclaimRetain):
		s.note(claim, app.Incidental, "its binding to %s, which stays with its data", ref)
	case isWanted || isDeclared && manifest.KeptOn(s.Occasion, declared.Normal):
		s.note(claim, app.Needed, "%s, which is to stay, but whose reclaim policy is not Retain", ref)
	default:
		s.note(claim, app.HoldsData, "%s, with its data", ref)
	}
	return nil
}

// addUsers finds who would still mount a claim when its turn comes: before the workloads if it is recreated, and after them if it leaves.
func (s *cascade) addUsers(ctx context.Context, claim lookup) error {
	recreated := s.recreates(claim.declared.Key)
	pods, err := s.api.List(ctx, kubeapi.Pods, claim.live.Namespace, kubeapi.Filter{})
	if err != nil && !kubeapi.IsForbidden(err) {
		return err
	}
	for key, object := range s.wanted {
		count, counted := definition.AsInt(definition.At[definition.Object](s.declared[key].Normal, "spec")["replicas"])
		mayRun := recreated && err != nil && definition.At[string](claim.live.tree, "spec", "volumeName") != "" && (!counted || count > 0)
		if isWorkload(object) && (!recreated && mounts(object.Normal, claim.live) || mayRun && mounts(s.declared[key].Normal, claim.live)) {
			s.note(claim, app.Needed, "%s, which mounts it", key)
		}
	}
	for _, object := range pods {
		pod, err := parseLive(object)
		if err != nil {
			return err
		}
		chain, whole := s.graph.ancestors(object)
		// A rollout, or an operator, replaces the pods of a declared object. Finished pods block too, but not unscheduled ones.
		stopsFirst := !recreated && (!whole || s.own[pod.Meta.UID] || slices.ContainsFunc(chain, func(owner *kubeapi.Object) bool {
			declared, ours := s.declared[owner.String()]
			return ours && (rollsOut(declared) || !owner.BuiltIn())
		}))
		if mounts(pod.tree, claim.live) && definition.At[string](pod.tree, "spec", "nodeName") != "" && !pod.terminating() && !stopsFirst {
			s.note(claim, app.Needed, "%s, which mounts it: scale it to 0 or delete it first", chain[len(chain)-1])
		}
	}
	return nil
}

func mounts(workload definition.Object, claim *liveObject) bool {
	key := manifest.KeyOf(workload)
	return key.Namespace == claim.Namespace && slices.ContainsFunc(definition.Objects(workload, append(manifest.PodTemplatePath(key), "spec", "volumes")...), func(volume definition.Object) bool {
		return definition.At[string](volume, "persistentVolumeClaim", "claimName") == claim.Name
	})
}

// bindingError refuses a write to a volume that would cost its claim the binding, or that would delete its data.
type bindingError struct{ error }

func checkBinding(object app.Object, live *liveObject) error {
	if live == nil || !live.SameKind(volumesResource) {
		return nil
	}
	policyOf := func(volume definition.Object) string {
		return definition.At[string](volume, "spec", "persistentVolumeReclaimPolicy")
	}
	bound, wanted := boundClaim(live), claimNamedBy(object.Normal)
	switch released := definition.At[string](live.tree, "status", "phase") == string(corev1.VolumeReleased); {
	case bound != "" && wanted != "" && wanted != bound:
		return bindingError{fmt.Errorf("it is bound to %s, which would lose its data to %s. Delete that claim first, in an apply of its own", bound, wanted)}
	case released && policyOf(object.Normal) == string(corev1.PersistentVolumeReclaimDelete) && policyOf(live.tree) != policyOf(object.Normal):
		return bindingError{fmt.Errorf("its claim has gone, so the reclaim policy Delete would delete %s and its data at once. Take it out of the definition instead", object.Key)}
	}
	return nil
}

// keepBinding leaves a volume's claimRef as the controller has completed it. Without it the volume, and its data, go to the
// next claim. Only a plan that removes the claimRef of a volume that is no longer bound does that.
func keepBinding(body definition.Object, live *liveObject, diffs []definition.Difference) {
	reference := definition.At[definition.Object](live.tree, "spec", "claimRef")
	released := live.SameKind(volumesResource) && reference["uid"] != nil && !definition.AnyUnder(diffs, "spec", "claimRef")
	if claimNamedBy(body) == "" && (released || boundClaim(live) != "") {
		definition.Set(body, definition.Fields("spec", "claimRef"), definition.CloneObject(reference))
	}
}

// freeVolume lets a recreated claim have the app's own volume again. Its claimRef still holds the old claim's uid.
func (w *objectWrite) freeVolume(ctx context.Context, claim *liveObject) error {
	ref := volumesResource.Ref("", definition.At[string](claim.tree, "spec", "volumeName"))
	volume, declared := w.Comparison.To.Find(ref.String())
	spec := definition.At[definition.Object](w.object.Normal, "spec")
	sameClass := definition.At[string](spec, "storageClassName") == definition.At[string](volume.Normal, "spec", "storageClassName")
	if !claim.SameKind(kubeapi.VolumeClaims) || !declared || spec["volumeName"] != ref.Name && (spec["volumeName"] != nil || !sameClass) {
		return nil
	}
	patch := `{"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}`
	_, err := w.api.Patch(ctx, ref, types.MergePatchType, []byte(patch), kubeapi.WriteOptions{Manager: manifest.FieldManager})
	return err
}
