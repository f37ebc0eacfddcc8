package health

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// judgeAuxiliary judges an object of Kubernetes' own that has no pods.
func judgeAuxiliary(object *kubeapi.Object) (verdict, error) {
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
	case object.SameKind(kubeapi.CRDs):
		crd, err := kubeapi.Decode[struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}](object)
		if names := meta.FindStatusCondition(crd.Status.Conditions, "NamesAccepted"); names != nil && names.Status == metav1.ConditionFalse {
			judged.Problems = []app.Problem{{Severity: app.Final, Cause: app.CauseError, Summary: "its names are not accepted", Detail: secrets.PlatformWords(names.Message)}}
		} else if !meta.IsStatusConditionTrue(crd.Status.Conditions, "Established") {
			judged.Progressing = "it is not established"
		}
		return judged, err
	}
	return judged, nil
}
