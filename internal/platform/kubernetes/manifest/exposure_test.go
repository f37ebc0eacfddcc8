package manifest

import (
	"testing"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
)

func TestWhatIsHarmless(t *testing.T) {
	const pod, container = "Deployment/a/b:spec.template.spec.", "Deployment/a/b:spec.template.spec.containers[name=app]."
	for want, places := range map[app.Exposure][]string{
		app.Shown: {
			container + "imagePullPolicy", container + "readinessProbe.httpGet.port", container + "envFrom[0].secretRef.name",
			container + "env[name=A].valueFrom.secretKeyRef.key", pod + "serviceAccountName", pod + "volumes[name=v].emptyDir.sizeLimit",
			pod + "imagePullSecrets[name=a].name", "Service/a/b:spec.type", "RoleBinding/a/b:roleRef.name", "Secret/a/b:type",
			"PersistentVolumeClaim/a/b:spec.accessModes[0]", "Widget.example.com/a/b:spec.image", "Widget.example.com/a/b:spec.resources.limits.cpu",
		},
		app.Hidden: {
			container + "args[0]", container + "readinessProbe.httpGet.httpHeaders[0].value", pod + "nodeSelector.image", "ConfigMap/a/b:data.secretName",
			"StorageClass/b:parameters.image", "Widget.example.com/a/b:spec.password", "Widget.example.com/a/b:spec.env.image", "Widget.example.com/a/b:spec.secret.value",
		},
		app.EncodedSecret: {"Secret/a/b:data.image"},
	} {
		for _, place := range places {
			pattern, err := definition.ParsePattern(place)
			if got := (Format{}).Exposure(pattern.Key, pattern.Path); err != nil || got != want {
				t.Errorf("%s: got %d (%v), want %d", place, got, err, want)
			}
		}
	}
}
