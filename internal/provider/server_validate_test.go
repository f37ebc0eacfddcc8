package provider

import (
	"reflect"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

func TestValidationAgreesWithTheFrameworks(t *testing.T) {
	t.Parallel()
	const kind, valid = "appdeploy_kubernetes_app", `"definition": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"`
	s := newServer(newProvider("test", platforms()))
	// Each faulty configuration follows a valid one that is like it.
	for _, tc := range []struct {
		config string
		faults int
	}{
		{valid, 0},
		{valid + `, "namespace": "shop"`, 0},
		{`"definition": "{apiVersion: v1}"`, 1},
		{`"namespace": "shop"`, 1},
		{valid + `, "definition_json": "{}"`, 1},
		{valid + `, "id": "mine"`, 1},
		{valid + `, "secrets_wo": {"a": "b"}`, 1},
		{valid + `, "wait": {"max_failures": 1}`, 0},
		{valid + `, "wait": {"max_failures": 0}`, 1},
		{valid + `, "wait": {"max_failures": 1, "stable_for": "soon"}`, 1},
		{valid + `, "timeouts": {"create": "1m"}`, 0},
		{valid + `, "timeouts": {"create": "1"}`, 1},
	} {
		req := &tfprotov6.ValidateResourceConfigRequest{TypeName: kind, Config: &tfprotov6.DynamicValue{JSON: []byte("{" + tc.config + "}")}}
		want, err := s.frameworkServer.ValidateResourceConfig(t.Context(), req)
		if err != nil || len(want.Diagnostics) != tc.faults {
			t.Fatalf("the framework judges %s as %+v, %v", tc.config, want, err)
		}
		for range 2 {
			got, err := s.ValidateResourceConfig(t.Context(), req)
			if err != nil || len(got.Diagnostics) != tc.faults || tc.faults > 0 && !reflect.DeepEqual(got, want) {
				t.Errorf("%s gives %+v, %v", tc.config, got, err)
			}
		}
	}
}

func TestSchemaHasNoRuleThatValidationSkips(t *testing.T) {
	t.Parallel()
	for name, r := range newServer(newProvider("test", platforms())).resources {
		if _, skips := r.servedResource.(*appResource); !skips {
			continue
		}
		for _, argument := range unruledArguments {
			if rules, has := r.schema.Attributes[argument].(schema.StringAttribute); has && (!rules.Optional || rules.Validators != nil || rules.DeprecationMessage != "") {
				t.Errorf("%s.%s has a rule", name, argument)
			}
		}
	}
}
