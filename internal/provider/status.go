package provider

import (
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

const causeHelp = "One of `error`, `out_of_memory`, `evicted`, `preempted`, `deadline_exceeded`, `killed`, `node_lost`, " +
	"`unschedulable`, `artifact_unavailable`, `config_error`, `health_check_failed`, `rejected` and `unknown`, or null."

var (
	statusOutput = output{help: "How the app is doing, in the same shape on every platform, also when no instance is left.", shape: anObject, parts: statusParts}
	statusParts  = outputs{
		"state":   {help: "One of `deploying`, `deployed`, `partial`, `failed`, `completed`, `stopped`, `undeployed` and `unknown`."},
		"healthy": {help: "Whether `state` is `deployed` or `completed`.", shape: aFlag},
		"cause":   {help: "Why the app is not healthy. " + causeHelp},
		"diagnostics": {help: "The same for people, with the platform's own words. Empty when healthy, never null. " +
			"At most 4 KiB, with no control codes but newline."},
		"expected_instances": {help: "What the platform now aims for; an autoscaler counts. It survives the app's death, and is null where nobody knows.", shape: aNumber},
		"ready_instances":    {help: "Instances that are ready and on the current revision. A job's finished instances count.", shape: aNumber},
		"pending_instances":  {help: "Expected less ready, for each component and never below 0. Null if `expected_instances` is.", shape: aNumber},
		"outdated_instances": {help: "Instances that still run an earlier revision.", shape: aNumber},
		"components":         {help: "Each workload, Marathon app or YARN component, by key.", shape: anObjectMap, parts: componentParts},
		"master": {
			help:  "Whoever is in charge of the instances: the ApplicationMaster, the Marathon leader, or the workload's controller.",
			shape: anObject, parts: masterParts,
		},
		"last_failure": {help: "The latest failed instance of the current revision, or null.", shape: anObject, parts: failureParts},
	}
	componentParts = outputs{
		"state":              {help: "The component's state, with the same values as the app's."},
		"expected_instances": {help: "What the platform now aims for, or null.", shape: aNumber},
		"ready_instances":    {help: "Instances that are ready and on the current revision.", shape: aNumber},
	}
	masterParts = outputs{
		"state":          {help: "One of `starting`, `running`, `finished`, `failed`, `killed` and `unknown`."},
		"platform_state": {help: "The state in the platform's own terms, or null."},
		"id":             {help: "The master's id, or null."},
		"host":           {help: "Where the master runs, or null."},
		"diagnostics":    {help: "What the platform says about the master. Never null."},
		"attributes":     {help: "Further facts, which each platform's guide lists. On YARN: `final_status`, `queue`, `user`, `attempt` and `tracking_url`.", shape: aTextMap},
	}
	failureParts = outputs{
		"instance":   {help: "The pod, task or container that failed, or null."},
		"host":       {help: "Where it ran, or null."},
		"time":       {help: "When it failed, in RFC 3339, or null."},
		"cause":      {help: causeHelp},
		"reason":     {help: "The platform's short reason, or null."},
		"message":    {help: "The platform's message, or null."},
		"containers": containersOutput,
	}
	containersOutput = output{help: "The instance's containers.", shape: anObjectList, parts: containerParts}
	containerParts   = outputs{
		"name":      {help: "The container's name."},
		"cause":     {help: causeHelp},
		"reason":    {help: "The platform's short reason, or null."},
		"exit_code": {help: "The code it last exited with, or null.", shape: aNumber},
		"message":   {help: "Its termination message or, with the provider's `logs_in_status`, its last log lines. Null if there are none."},
		"restarts":  {help: "How often it has been restarted.", shape: aNumber},
	}
	endpointsOutput = output{
		help:  "Where the app can be reached, by key: Services and Ingresses, Marathon's service ports, or YARN's quicklinks.",
		shape: anObjectMap, parts: endpointParts,
	}
	endpointParts = outputs{
		"host":  {help: "A name or an address, or null."},
		"ports": {help: "The ports that it serves.", shape: aNumberList},
		"url":   {help: "A URL, or null."},
	}

	endpointType  = endpointParts.wireType()
	statusType    = statusParts.wireType()
	componentType = componentParts.wireType()
	masterType    = masterParts.wireType()
	failureType   = failureParts.wireType()
	containerType = containerParts.wireType()
)

func statusValue(status app.Status) tftypes.Value {
	return tftypes.NewValue(statusType, attributes{
		"state":              text(string(status.State)),
		"healthy":            flag(status.State.Healthy()),
		"cause":              optionalText(status.Cause),
		"diagnostics":        text(status.Diagnostics),
		"expected_instances": optionalNumber(status.Expected),
		"ready_instances":    number(status.Ready),
		"pending_instances":  optionalNumber(status.Pending),
		"outdated_instances": number(status.Outdated),
		"components":         mapValue(componentType, status.Components, componentValue),
		"master":             masterValue(status.Master),
		"last_failure":       failureValue(status.LastFailure),
	})
}

// compactStatus puts a healthy master's diagnostics on one line, since each plan of a rollout prints them.
// A saved text stays as it is while it is true, so that an output of it does not change for its layout alone.
func compactStatus(status app.Status, saved tftypes.Value) app.Status {
	words := status.Master.Diagnostics
	if status.State.Healthy() && strings.Contains(words, "\n") && words != textOf(attributesOf(attributesOf(saved)["master"])["diagnostics"]) {
		status.Master.Diagnostics = strings.ReplaceAll(words, "\n", " ")
	}
	return status
}

// statusSummary reads the parts of a saved status that a plan or a delete needs.
func statusSummary(value tftypes.Value) app.Status {
	parts := attributesOf(value)
	status := app.Status{
		State: app.State(textOf(parts["state"])), Cause: app.Cause(textOf(parts["cause"])), Diagnostics: textOf(parts["diagnostics"]),
		Master: app.MasterOf[string]{Attributes: textsOf(attributesOf(parts["master"])["attributes"])},
	}
	status.Components = map[string]app.ComponentStatus{}
	for key, component := range attributesOf(parts["components"]) {
		saved := attributesOf(component)
		summary := app.ComponentStatus{State: app.State(textOf(saved["state"]))}
		if isSet(saved["expected_instances"]) {
			summary.Expected = new(intOf(saved["expected_instances"]))
		}
		status.Components[key] = summary
	}
	return status
}

func componentValue(component app.ComponentStatus) tftypes.Value {
	return tftypes.NewValue(componentType, attributes{
		"state":              text(string(component.State)),
		"expected_instances": optionalNumber(component.Expected),
		"ready_instances":    number(component.Ready),
	})
}

func masterValue(master app.MasterOf[string]) tftypes.Value {
	return tftypes.NewValue(masterType, attributes{
		"state":          text(string(master.State)),
		"platform_state": optionalText(master.PlatformState),
		"id":             optionalText(master.ID),
		"host":           optionalText(master.Host),
		"diagnostics":    text(master.Diagnostics),
		"attributes":     mapValue(tftypes.String, master.Attributes, text),
	})
}

func failureValue(failure *app.FailureOf[string]) tftypes.Value {
	if failure == nil {
		return tftypes.NewValue(failureType, nil)
	}
	when := ""
	if !failure.Time.IsZero() {
		when = failure.Time.UTC().Format(time.RFC3339)
	}
	return tftypes.NewValue(failureType, attributes{
		"instance":   optionalText(failure.Instance),
		"host":       optionalText(failure.Host),
		"time":       optionalText(when),
		"cause":      optionalText(failure.Cause),
		"reason":     optionalText(failure.Reason),
		"message":    optionalText(failure.Message),
		"containers": listValue(containerType, failure.Containers, containerValue),
	})
}

func containerValue(container app.ContainerOf[string]) tftypes.Value {
	return tftypes.NewValue(containerType, attributes{
		"name":      text(container.Name),
		"cause":     optionalText(container.Cause),
		"reason":    optionalText(container.Reason),
		"exit_code": optionalNumber(container.ExitCode),
		"message":   optionalText(container.Message),
		"restarts":  number(container.Restarts),
	})
}

func endpointsValue(endpoints map[string]app.Endpoint) tftypes.Value {
	return mapValue(endpointType, endpoints, endpointValue)
}

func endpointValue(endpoint app.Endpoint) tftypes.Value {
	return tftypes.NewValue(endpointType, attributes{
		"host":  optionalText(endpoint.Host),
		"ports": listValue(tftypes.Number, endpoint.Ports, number),
		"url":   optionalText(secrets.Redactor{}.Message(endpoint.URL)),
	})
}
