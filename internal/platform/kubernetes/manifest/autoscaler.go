package manifest

import (
	"encoding/json"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"terraform-provider-appdeploy/internal/definition"
)

// autoscaling/v1 keeps what it has no fields for in these annotations, as JSON.
const (
	metricsAnnotation  = "autoscaling.alpha.kubernetes.io/metrics"
	behaviorAnnotation = "autoscaling.alpha.kubernetes.io/behavior"
)

// inComparedVersion converts an autoscaling/v1 autoscaler to v2, in place, as the server does
// (pkg/apis/autoscaling/v1/conversion.go). It is the only built-in kind with two served versions, and
// v1 hides an autoscaler's other metrics from both a comparison and an apply.
func inComparedVersion(object definition.Object) definition.Object {
	spec := objectAt(object, "spec")
	if object["kind"] != kindAutoscaler || object["apiVersion"] != "autoscaling/v1" || spec == nil {
		return object
	}
	object["apiVersion"] = "autoscaling/v2"
	// The server too ignores an annotation that is not valid.
	others, _ := definition.Unmarshal([]byte(annotation(object, metricsAnnotation)))
	var metrics definition.List
	for _, metric := range definition.Objects(others) {
		metrics = append(metrics, convertMetric(metric))
	}
	if percent := spec["targetCPUUtilizationPercentage"]; percent != nil {
		metrics = append(metrics, convertMetric(definition.Object{"type": "Resource", "resource": definition.Object{"name": "cpu", "targetAverageUtilization": percent}}))
	}
	delete(spec, "targetCPUUtilizationPercentage")
	if metrics != nil {
		spec["metrics"] = metrics
	}
	// The annotation spells its keys as Go's field names, which decoding into the type accepts.
	var behavior autoscalingv2.HorizontalPodAutoscalerBehavior
	if json.Unmarshal([]byte(annotation(object, behaviorAnnotation)), &behavior) == nil {
		encoded, _ := json.Marshal(behavior)
		spec["behavior"], _ = definition.Unmarshal(encoded)
	}
	dropEntries(objectAt(object, "metadata"), "annotations", func(name string, _ definition.Node) bool {
		return name == metricsAnnotation || name == behaviorAnnotation
	})
	return object
}

// metricFields says where v2 has each field of a v1 metric's source.
var metricFields = map[string][]string{
	"name": {"name"}, "container": {"container"}, "target": {"describedObject"},
	"metricName": {"metric", "name"}, "selector": {"metric", "selector"}, "metricSelector": {"metric", "selector"},
	"targetValue": {"target", "value"}, "targetAverageUtilization": {"target", "averageUtilization"},
	"targetAverageValue": {"target", "averageValue"}, "averageValue": {"target", "averageValue"},
}

func convertMetric(metric definition.Object) definition.Object {
	converted := definition.Object{"type": metric["type"]}
	for sourceName := range metric {
		source := definition.Object{}
		for name, value := range objectAt(metric, sourceName) {
			if value != nil {
				definition.Set(source, definition.Fields(metricFields[name]...), value)
			}
		}
		target := objectAt(source, "target")
		switch {
		case target == nil:
			continue
		case target["averageUtilization"] != nil:
			target["type"] = "Utilization"
		case target["averageValue"] != nil && (sourceName != "external" || target["value"] == nil):
			target["type"] = "AverageValue"
		default:
			target["type"] = "Value"
		}
		// v1 cannot leave an object metric's targetValue out.
		if target["type"] == "AverageValue" && target["value"] == "0" {
			delete(target, "value")
		}
		converted[sourceName] = source
	}
	return converted
}
