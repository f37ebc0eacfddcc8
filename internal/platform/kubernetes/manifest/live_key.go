package manifest

import (
	"cmp"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

// Stub returns an object that has nothing but the key, for the rules that go by an object's kind.
func (k Key) Stub() definition.Object {
	return definition.Object{
		"apiVersion": strings.TrimPrefix(k.Group+"/v1", "/"), "kind": k.Kind,
		"metadata": definition.Object{"namespace": k.Namespace, "name": k.Name},
	}
}

// WaveOf returns the wave that the annotations of a live object give it. One that is no number counts as 0.
func WaveOf(live definition.Object) int {
	wave, _ := strconv.Atoi(strings.TrimSpace(cmp.Or(annotation(live, waveAnnotation), annotation(live, argoWaveAnnotation))))
	return wave
}
