package health

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/app"
)

func (v *podVerdict) instance(component string, current bool) app.Instance {
	pod := v.pod
	instance := app.Instance{
		ID: pod.Name, Component: component, State: v.state(), Host: pod.Spec.NodeName, Address: pod.Status.PodIP,
		Current: current, Containers: v.containers,
	}
	for _, c := range pod.Spec.Containers {
		for _, port := range c.Ports {
			if !slices.Contains(instance.Ports, int(port.ContainerPort)) {
				instance.Ports = append(instance.Ports, int(port.ContainerPort))
			}
		}
	}
	if v.finding != nil && v.finding.Failure != nil {
		instance.Cause, instance.Reason, instance.Message = v.finding.Cause, v.finding.Failure.Reason, v.finding.Failure.Message
	}
	return instance
}

func (v *podVerdict) state() app.InstanceState {
	switch phase := v.pod.Status.Phase; {
	case v.pod.DeletionTimestamp != nil:
		return app.InstanceStopping
	case v.finding != nil && v.finding.Severity == app.Failing:
		return app.InstanceFailed
	case phase == corev1.PodSucceeded:
		return app.InstanceCompleted
	case v.ready:
		return app.InstanceReady
	case v.finding != nil && v.finding.Cause == app.CauseNodeLost:
		return app.InstanceUnknown
	case phase == corev1.PodRunning:
		return app.InstanceRunning
	}
	return app.InstancePending
}
