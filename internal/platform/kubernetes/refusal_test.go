package kubernetes

import (
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

func TestExplainPlacesARefusalAndEchoesNoValues(t *testing.T) {
	invalid := func(field, message string) error {
		return &kubeapi.Error{Code: http.StatusUnprocessableEntity, Status: &metav1.Status{
			Reason: metav1.StatusReasonInvalid, Message: field + ": " + message,
			Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Field: field, Message: message}}},
		}}
	}
	undecodable := func(message string) error {
		return &kubeapi.Error{Code: http.StatusInternalServerError, Status: &metav1.Status{
			Message: "failed to create typed patch object (shop/a; batch/v1, Kind=Job): " + message,
		}}
	}
	cases := map[string]struct {
		err  error
		want []string
	}{
		"a template as JSON": {
			invalid("spec.template", `Invalid value: {"spec":{"env":[{"value":"hunter2"}]}}: field is immutable`),
			[]string{"line 2, spec.template:", "field is immutable"},
		},
		"a template as a Go struct": {
			invalid("spec.template", `Invalid value: core.PodTemplateSpec{Env:[]core.EnvVar{{Value:"hunter2"}}}: field is immutable`),
			[]string{"field is immutable"},
		},
		"a map's key": {
			invalid("spec.limits[nvidia.com/gpu]", `Invalid value: "-1": must be positive`),
			[]string{`spec.limits["nvidia.com/gpu"]:`, `"-1": must be positive`},
		},
		"a wrong type": {
			undecodable(`.spec.replicas: expected numeric (int or float), got &value.valueUnstructured{Value:"hunter2"}`),
			[]string{"spec.replicas:", "expected numeric"},
		},
		"several unknown fields": {
			undecodable("errors:\n  .spec.a: field not declared in schema\n  .spec.b[name=\"x\"].c: field not declared in schema"),
			[]string{"spec.a: Kubernetes refuses Job/shop/a: unknown field", "spec.b[name=x].c:"},
		},
	}
	documents, err := definition.Parse("spec:\n  template: {}\n")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			got := explain(app.Object{Key: "Job/shop/a", Origin: documents[0]}, c.err).Error()
			for _, want := range c.want {
				if !strings.Contains(got, want) {
					t.Errorf("%q lacks %q", got, want)
				}
			}
			if strings.Contains(got, "hunter2") {
				t.Errorf("%q echoes a value", got)
			}
		})
	}
}
