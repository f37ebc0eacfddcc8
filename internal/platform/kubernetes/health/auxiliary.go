package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// firstStatusTimeout is how long a new custom object may be without a status. Some kinds have one that nothing ever writes.
const firstStatusTimeout = 10 * time.Second

// judgeAuxiliary judges an object that has no pods of its own.
func (l *look) judgeAuxiliary(object *kubeapi.Object) (verdict, error) {
	judged := verdict{Component: app.Component{Key: object.String(), Auxiliary: true}}
	switch {
	case object.SameKind(kubeapi.Services), object.SameKind(kubeapi.Ingresses):
		_, awaitsAddress, err := endpointOf(object)
		judged.AwaitsAddress = awaitsAddress
		return judged, err
	case object.SameKind(kubeapi.VolumeClaims):
		// A pending claim is not waited for: most are bound only when a pod needs them, and that
		// pod is unschedulable if it goes wrong.
		claim, err := kubeapi.Decode[corev1.PersistentVolumeClaim](object)
		if claim.Status.Phase == corev1.ClaimLost {
			judged.Problems = []app.Problem{{Severity: app.Final, Cause: app.CauseError, Summary: "its volume is lost"}}
		}
		return judged, err
	case object.BuiltIn() && !object.SameKind(kubeapi.CRDs):
		return judged, nil
	}
	return l.judgeByConditions(judged, object)
}

// judgeByConditions applies the standard conditions: observedGeneration, Reconciling, Stalled and Ready.
func (l *look) judgeByConditions(judged verdict, object *kubeapi.Object) (verdict, error) {
	fields, err := object.Unstructured()
	if err != nil {
		return verdict{}, err
	}
	result := standardStatus(fields)
	switch {
	case l.awaitsFirstStatus(object, fields):
		judged.Progressing = "its controller has not reported on it yet"
	case hasOutdatedVerdict(fields):
		judged.Progressing = fmt.Sprintf("its controller has not yet seen generation %d", object.Meta.Generation)
	case result.Status == status.FailedStatus:
		judged.Problems = []app.Problem{{Severity: app.Final, Cause: app.CauseError, Summary: "its controller has given up", Detail: secrets.PlatformWords(result.Message)}}
	case result.Status == status.InProgressStatus:
		judged.Progressing = "its controller does not call it ready"
		judged.Problems = []app.Problem{{Severity: app.Transient, Summary: "it is not ready", Detail: secrets.PlatformWords(result.Message)}}
	}
	return judged, nil
}

// standardStatus passes over what has some other shape: first the generation, which some kinds give as text, then all.
func standardStatus(fields *unstructured.Unstructured) status.Result {
	result, err := status.Compute(fields)
	if err != nil {
		unstructured.RemoveNestedField(fields.Object, "status", "observedGeneration")
		result, err = status.Compute(fields)
	}
	if err != nil {
		return status.Result{Status: status.UnknownStatus}
	}
	return *result
}

// awaitsFirstStatus reports a new object whose controller may be about to speak. The wait's own
// clock bounds that, since the server's may be ahead.
func (l *look) awaitsFirstStatus(object *kubeapi.Object, fields *unstructured.Unstructured) bool {
	if !l.query.Waiting || fields.Object["status"] != nil || !l.api.HasStatus(object.Resource) {
		return false
	}
	id := rolloutID{workload: fields.GetUID()}
	l.memory.remember(id, nil)
	return max(l.now.Sub(fields.GetCreationTimestamp().Time), l.now.Sub(l.memory.recall(id).firstPoll)) < firstStatusTimeout
}

// hasOutdatedVerdict reports a Ready or Stalled condition that is about an earlier generation.
// Many controllers name the generation only there, where kstatus does not look.
func hasOutdatedVerdict(fields *unstructured.Unstructured) bool {
	return slices.ContainsFunc(definition.At[definition.List](fields.Object, "status", "conditions"), func(c definition.Node) bool {
		kind, seen := definition.At[string](c, "type"), definition.At[int64](c, "observedGeneration")
		decides := kind == "Ready" || kind == "Stalled" && definition.At[string](c, "status") == "True"
		return decides && seen > 0 && seen < fields.GetGeneration()
	})
}
