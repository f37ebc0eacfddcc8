package appdef

import (
	"math"
	"regexp"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
)

// The types of a pod follow pod.raml and podContainer.raml, and are those of an app where the two agree.
var (
	podName = schema.Type{
		Kind: schema.String, Pattern: regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`),
		PatternError: "may hold only lower-case letters, digits and inner hyphens, 63 at most",
	}
	// optionalFlag reads back as it was sent, and Marathon restarts a pod when false takes the place of nothing.
	optionalFlag = schema.Type{Kind: schema.Boolean}
	podCommand   = schema.RecordOf(fields{"shell": nonEmpty, "argv": schema.ListOf(str)}).Needed()
	emptyRecord  = definition.Object{}
)

var podHealthCheck = schema.RecordOf(fields{
	"http":                   schema.RecordOf(fields{"endpoint": podName.Needed(), "path": nonEmpty, "scheme": schema.OneOf("HTTP", "HTTPS").Or("HTTP")}),
	"tcp":                    schema.RecordOf(fields{"endpoint": podName.Needed()}),
	"exec":                   schema.RecordOf(fields{"command": podCommand}),
	"gracePeriodSeconds":     healthCheck.Fields["gracePeriodSeconds"],
	"intervalSeconds":        healthCheck.Fields["intervalSeconds"],
	"timeoutSeconds":         healthCheck.Fields["timeoutSeconds"],
	"maxConsecutiveFailures": healthCheck.Fields["maxConsecutiveFailures"],
	"delaySeconds":           healthCheck.Fields["delaySeconds"],
})

var podContainer = schema.RecordOf(fields{
	"name": podName.Needed(),
	"exec": schema.RecordOf(fields{"command": podCommand, "overrideEntrypoint": optionalFlag}),
	"resources": schema.RecordOf(fields{
		"cpus": appType.Fields["cpus"], "mem": appType.Fields["mem"], "disk": appType.Fields["disk"], "gpus": appType.Fields["gpus"],
	}).Needed(),
	"resourceLimits": appType.Fields["resourceLimits"],
	"endpoints": schema.ListOf(schema.RecordOf(fields{
		"name":          podName.Needed(),
		"containerPort": port,
		"hostPort":      port,
		"protocol":      schema.ListOf(schema.OneOf("tcp", "udp")),
		"labels":        labels,
		"networkNames":  schema.ListOf(str).From(v1_5),
	})),
	"image": schema.RecordOf(fields{
		"kind":       schema.OneOf("DOCKER", "APPC").Needed(),
		"id":         nonEmpty.Needed(),
		"forcePull":  optionalFlag,
		"labels":     labels,
		"pullConfig": schema.RecordOf(fields{"secret": nonEmpty.Needed()}).From(v1_5),
	}),
	"environment":  appType.Fields["env"],
	"user":         str,
	"healthCheck":  podHealthCheck,
	"check":        {},
	"volumeMounts": schema.ListOf(schema.RecordOf(fields{"name": podName.Needed(), "mountPath": nonEmpty.Needed(), "readOnly": flag})),
	"artifacts":    appType.Fields["fetch"],
	"labels":       labels,
	"lifecycle":    schema.RecordOf(fields{"killGracePeriodSeconds": amount}),
	"tty":          optionalFlag.From(v1_5),
	"linuxInfo":    container.Fields["linuxInfo"],
})

var podScheduling = schema.RecordOf(fields{
	"backoff": schema.RecordOf(fields{
		"backoff": amount.Or(number("1")), "backoffFactor": amount.Or(number("1.15")), "maxLaunchDelay": amount.Or(number("300")),
	}).Or(emptyRecord),
	// A half that is left out is 1, also in a resident pod, whose default for the whole is another.
	"upgrade": schema.RecordOf(fields{
		"minimumHealthCapacity": fraction.Or(number("1")).Shown(), "maximumOverCapacity": fraction.Or(number("1")).Shown(),
	}),
	"placement": schema.RecordOf(fields{
		"constraints": schema.SetOf(schema.RecordOf(fields{
			"fieldName": nonEmpty.Needed(), "operator": schema.OneOf(operators...).Needed(), "value": str,
		})),
		"acceptedResourceRoles": schema.SetOf(str),
	}).Or(emptyRecord),
	"killSelection":       appType.Fields["killSelection"],
	"unreachableStrategy": appType.Fields["unreachableStrategy"].Or(emptyRecord),
}).Or(emptyRecord)

var podType = schema.RecordOf(fields{
	"id":          nonEmpty.Needed(),
	"version":     {Kind: schema.Ignored},
	"labels":      labels,
	"user":        nonEmpty,
	"environment": appType.Fields["env"],
	"containers":  schema.ListOf(podContainer).Needed().EvenEmpty(),
	"secrets":     appType.Fields["secrets"],
	"volumes": schema.ListOf(schema.RecordOf(fields{
		"name": podName.Needed(), "host": nonEmpty, "secret": nonEmpty.From(v1_5), "persistent": volume.Fields["persistent"].From(v1_6),
	})),
	// Unlike an app, a pod with no networks is not one on the host's network.
	"networks": appType.Fields["networks"].Or(nil),
	"scaling": schema.RecordOf(fields{
		"kind": schema.OneOf("fixed").Needed(), "instances": schema.IntegerIn(0, math.MaxInt32).Or(number("1")).Shown(), "maxInstances": count,
	}),
	"scheduling":          podScheduling,
	"executorResources":   appType.Fields["executorResources"].From(0).Or(emptyRecord),
	"role":                appType.Fields["role"],
	"linuxInfo":           container.Fields["linuxInfo"].From(v1_9),
	"legacySharedCgroups": flag.From(v1_10),
})

// IsPod tells a pod from an app, in any form of its definition.
func IsPod(tree definition.Object) bool { return tree["containers"] != nil }

func typeOf(tree object) schema.Type {
	if IsPod(tree) {
		return podType
	}
	return appType
}

// podPaths says where a pod has what an app has under a top-level key.
var podPaths = map[string][]string{
	"instances":             {"scaling", "instances"},
	"maxLaunchDelaySeconds": {"scheduling", "backoff", "maxLaunchDelay"},
	"unreachableStrategy":   {"scheduling", "unreachableStrategy"},
	"acceptedResourceRoles": {"scheduling", "placement", "acceptedResourceRoles"},
}

// pathIn returns the place of an app's top-level key in an app or a pod.
func pathIn(tree object, key string) definition.Path {
	if names := podPaths[key]; names != nil && IsPod(tree) {
		return definition.Fields(names...)
	}
	return definition.Fields(key)
}

func valueIn(tree object, key string) definition.Node {
	value, _ := definition.Get(tree, pathIn(tree, key))
	return value
}

// Instances returns the count in the normal form of an app or a pod.
func Instances(normal definition.Object) int {
	count, _ := definition.AsInt(valueIn(normal, "instances"))
	return int(count)
}

// PodCanHold reports whether the normal form of some pod has this path.
func PodCanHold(path definition.Path) bool { return len(podType.At(path)) > 0 }

// IsPodKeyword is IsKeyword for a pod.
func IsPodKeyword(path definition.Path) bool {
	return path.Is("scheduling", "unreachableStrategy") || isEnum(podType, path)
}
