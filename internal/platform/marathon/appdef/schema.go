package appdef

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
)

type (
	object = definition.Object
	nodes  = definition.List
	number = definition.Number
	fields = schema.Fields
)

const (
	protocolBoth    = "udp,tcp"
	protocolBothOld = "tcp,udp"
	defaultPortName = "default"
)

// The types follow the RAML files of Marathon's API.
var (
	str      = schema.Type{Kind: schema.String}
	nonEmpty = schema.Type{Kind: schema.String, Pattern: regexp.MustCompile(`(?s).`), PatternError: "must not be empty"}
	flag     = schema.Type{Kind: schema.Boolean, Default: false}
	count    = schema.Type{Kind: schema.Integer, Max: math.MaxInt32}
	amount   = schema.Type{Kind: schema.Number, Max: math.MaxFloat64}
	fraction = schema.Type{Kind: schema.Number, Max: 1}
	port     = schema.Type{Kind: schema.Integer, Max: math.MaxUint16}
	labels   = schema.MapOf(str)
	protocol = schema.OneOf("tcp", "udp", protocolBoth).Or("tcp")
	portName = schema.Type{
		Kind: schema.String, Pattern: regexp.MustCompile(`^[a-z0-9-]+$`),
		PatternError: "may hold only lower-case letters, digits and hyphens",
	}
	constraints = schema.SetOf(schema.ListOf(str))
	limit       = schema.Type{Kind: schema.Number, Max: math.MaxFloat64, Word: "unlimited"}
)

// Marathon gives an app a default port when its list of ports is absent, so an empty list means something else.
var portMappings = schema.ListOf(schema.RecordOf(fields{
	"containerPort": port.Or(number("0")).Shown(),
	"hostPort":      port,
	"servicePort":   port.Or(number("0")),
	"protocol":      protocol,
	"name":          portName.From(v1_0),
	"labels":        labels.From(v1_0),
	"networkNames":  schema.ListOf(str).From(v1_5),
})).EvenEmpty()

var volume = schema.RecordOf(fields{
	"containerPath": nonEmpty.Needed(),
	"hostPath":      nonEmpty,
	"mode":          schema.OneOf("RO", "RW"),
	"secret":        nonEmpty,
	"persistent": schema.RecordOf(fields{
		"type":        schema.OneOf("root", "path", "mount"),
		"size":        count.Needed(),
		"maxSize":     count,
		"profileName": str,
		"constraints": constraints,
	}),
	"external": schema.RecordOf(fields{
		"name":     str.Needed(),
		"provider": str.Needed(),
		"size":     count,
		"options":  schema.MapOf(schema.Type{}),
		"shared":   flag.From(v1_8),
	}),
})

var container = schema.RecordOf(fields{
	"type": schema.OneOf("DOCKER", "MESOS").Or("DOCKER").Shown(),
	"docker": schema.RecordOf(fields{
		"image":          nonEmpty.Needed(),
		"forcePullImage": flag,
		"privileged":     flag,
		"parameters":     schema.ListOf(schema.RecordOf(fields{"key": str.Needed(), "value": str.Needed()})),
		"network":        schema.OneOf("HOST", "BRIDGE", "USER"),
		"portMappings":   portMappings,
		"pullConfig":     schema.RecordOf(fields{"secret": nonEmpty.Needed()}).From(v1_5),
		"credential":     schema.RecordOf(fields{"principal": str, "secret": str}),
	}),
	"appc":         schema.RecordOf(fields{"image": nonEmpty.Needed(), "id": str, "labels": labels, "forcePullImage": flag}),
	"volumes":      schema.ListOf(volume),
	"portMappings": portMappings,
	"linuxInfo": schema.RecordOf(fields{
		"seccomp": schema.RecordOf(fields{"profileName": str, "unconfined": flag}),
		"ipcInfo": schema.RecordOf(fields{"mode": schema.OneOf("PRIVATE", "SHARE_PARENT"), "shmSize": count}).From(v1_9),
	}).From(v1_8),
})

var healthCheck = schema.RecordOf(fields{
	"protocol":               schema.OneOf("HTTP", "HTTPS", "TCP", "COMMAND", "MESOS_HTTP", "MESOS_HTTPS", "MESOS_TCP").Or("HTTP").Shown(),
	"path":                   str,
	"port":                   port,
	"portIndex":              count,
	"command":                schema.RecordOf(fields{"value": nonEmpty.Needed()}),
	"gracePeriodSeconds":     count.Or(number("300")),
	"intervalSeconds":        count.Or(number("60")),
	"timeoutSeconds":         count.Or(number("20")),
	"maxConsecutiveFailures": count.Or(number("3")),
	"delaySeconds":           count.Or(number("15")).From(v1_4),
	"ipProtocol":             schema.OneOf("IPv4", "IPv6").Or("IPv4").From(v1_6),
	"ignoreHttp1xx":          flag,
})

var readinessCheck = schema.RecordOf(fields{
	"name":                    nonEmpty.Or("readinessCheck"),
	"protocol":                schema.OneOf("HTTP", "HTTPS").Or("HTTP"),
	"path":                    nonEmpty.Or("/"),
	"portName":                portName.Or("http-api").Shown(),
	"intervalSeconds":         count.Or(number("30")),
	"timeoutSeconds":          count.Or(number("10")),
	"httpStatusCodesForReady": schema.SetOf(count).Or(definition.List{number("200")}),
	"preserveLastResponse":    flag,
})

var check = schema.RecordOf(fields{
	"http":            schema.RecordOf(fields{"portIndex": count, "port": port, "path": str, "scheme": schema.OneOf("HTTP", "HTTPS").Or("HTTP")}),
	"tcp":             schema.RecordOf(fields{"portIndex": count, "port": port}),
	"exec":            schema.RecordOf(fields{"command": schema.RecordOf(fields{"shell": str, "argv": schema.ListOf(str)})}),
	"intervalSeconds": count.Or(number("60")),
	"timeoutSeconds":  count.Or(number("20")),
	"delaySeconds":    count.Or(number("15")),
})

var appType = schema.RecordOf(fields{
	"id":        nonEmpty.Needed(),
	"cmd":       {Kind: schema.String, Pattern: regexp.MustCompile(`(?s)..`), PatternError: "needs at least two characters; leave it out to run an image's own command"},
	"args":      schema.ListOf(str),
	"user":      str,
	"executor":  str.Or(""),
	"instances": count.Or(number("1")).Shown(),
	"cpus":      amount.Or(number("1")).Shown(),
	"mem":       amount.Or(number("128")).Shown(),
	"disk":      amount.Or(number("0")),
	"gpus":      count.Or(number("0")).From(v1_2),
	"env":       schema.MapOf(schema.Type{Kind: schema.Record, Fields: fields{"secret": nonEmpty.Needed()}, Word: schema.AnyWord}),
	"secrets":   schema.MapOf(schema.RecordOf(fields{"source": nonEmpty.Needed()})).From(v1_2),
	"labels":    labels,
	"tty":       {Kind: schema.Boolean, Since: v1_5},

	"uris":      schema.ListOf(nonEmpty),
	"storeUrls": {Kind: schema.List, Item: &str, Until: v1_5},
	"fetch": schema.ListOf(schema.RecordOf(fields{
		"uri": nonEmpty.Needed(), "extract": flag.Or(true), "executable": flag, "cache": flag, "destPath": str.From(v1_4),
	})),
	"container": container,

	"networks": schema.ListOf(schema.RecordOf(fields{
		"mode": schema.OneOf(modeHost, modeBridge, modeContainer).Or(modeContainer).Shown(), "name": nonEmpty, "labels": labels,
	})).Or(definition.List{definition.Object{"mode": modeHost}}),
	"ipAddress": schema.RecordOf(fields{
		"networkName": nonEmpty,
		"groups":      schema.ListOf(str),
		"labels":      labels,
		"discovery": schema.RecordOf(fields{"ports": schema.ListOf(schema.RecordOf(fields{
			"number": port.Needed(), "name": portName, "protocol": protocol, "labels": labels,
		}))}),
	}),
	"ports": schema.ListOf(port).EvenEmpty(),
	"portDefinitions": schema.ListOf(schema.RecordOf(fields{
		"port": port.Or(number("0")).Shown(), "protocol": protocol.From(v1_0), "name": portName.From(v1_0), "labels": labels.From(v1_0),
	})).EvenEmpty(),
	"requirePorts": flag,

	"healthChecks":    schema.SetOf(healthCheck),
	"readinessChecks": schema.ListOf(readinessCheck).From(v1_0),
	"check":           check.From(v1_8),

	"constraints":           constraints,
	"acceptedResourceRoles": schema.SetOf(str).EvenEmpty(),
	"role":                  nonEmpty.From(v1_9),
	"resourceLimits":        schema.RecordOf(fields{"cpus": limit, "mem": limit}).Or(definition.Object{}).From(v1_10),
	"executorResources": schema.RecordOf(fields{
		"cpus": amount.Or(number("0.1")), "mem": amount.Or(number("32")), "disk": amount.Or(number("10")),
	}).From(v1_8),

	"dependencies":               schema.SetOf(nonEmpty),
	"backoffSeconds":             count.Or(number("1")),
	"backoffFactor":              {Kind: schema.Number, Min: 1, Max: math.MaxFloat64, Default: number("1.15")},
	"maxLaunchDelaySeconds":      count.Or(number("300")),
	"taskKillGracePeriodSeconds": count.From(v1_2),
	"killSelection":              schema.OneOf("YOUNGEST_FIRST", "OLDEST_FIRST").Or("YOUNGEST_FIRST").From(v1_4),
	"upgradeStrategy":            schema.RecordOf(fields{"minimumHealthCapacity": fraction.Needed(), "maximumOverCapacity": fraction.Needed()}),
	"unreachableStrategy": {
		Kind:   schema.Record,
		Fields: fields{"inactiveAfterSeconds": count.Or(number("0")), "expungeAfterSeconds": count.Or(number("0"))},
		Word:   "disabled",
		Since:  v1_4,
	},
	"residency": schema.RecordOf(fields{"relaunchEscalationTimeoutSeconds": count, "taskLostBehavior": str}),
})

// outputKeys appear only in a server's answers.
var outputKeys = []string{
	"version", "versionInfo", "tasksStaged", "tasksRunning", "tasksHealthy", "tasksUnhealthy", "tasks", "deployments",
	"readinessCheckResults", "lastTaskFailure", "taskStats", "tasksStats",
}

// IsKeyword reports whether the value at a path is one of a fixed set of words.
func IsKeyword(path definition.Path) bool {
	return path.Is("unreachableStrategy") || isEnum(appType, path)
}

func isEnum(root schema.Type, path definition.Path) bool {
	return slices.ContainsFunc(root.At(path), func(t schema.Type) bool { return t.Enum != nil })
}

// legacyPaths are translated, and so never part of a normal form.
var legacyPaths = [][]string{
	{"uris"}, {"ports"}, {"ipAddress", "networkName"}, {"ipAddress", "labels"}, {"ipAddress", "discovery"},
	{"container", "docker", "network"}, {"container", "docker", "portMappings"},
}

func CanHold(path definition.Path) bool {
	return len(appType.At(path)) > 0 && !slices.ContainsFunc(legacyPaths, func(names []string) bool { return path.Under(names...) })
}

// Version is a Marathon release as major*1e6 + minor*1e3 + patch, so that later ones are greater. Zero is unknown.
type Version int

const (
	v0_15 = 15_000
	v1_0  = 1_000_000
	v1_2  = 1_002_000
	v1_4  = 1_004_000
	v1_5  = 1_005_000
	v1_6  = 1_006_000
	v1_8  = 1_008_000
	v1_9  = 1_009_000
	v1_10 = 1_010_000
	v1_11 = 1_011_000
	v1_12 = 1_012_000

	lastPatch = 999
)

// ParseVersion reads a version such as "1.8.244" or "v1.4.0-RC7", and gives zero for anything else.
func ParseVersion(text string) Version {
	var major, minor, patch Version
	if parts, _ := fmt.Sscanf(strings.TrimPrefix(text, "v"), "%d.%d.%d", &major, &minor, &patch); parts < 2 {
		return 0
	}
	return major*1_000_000 + minor*1_000 + min(patch, lastPatch)
}

// before is false for an unknown version, which is taken for a recent one.
func (v Version) before(other Version) bool { return v != 0 && v < other }

// versionMarkers are keys that a server prints in every app from the release first on, newest first. A server that
// prints one, and none above it, is taken for the release latest.
var versionMarkers = []struct {
	key           string
	first, latest Version
}{
	{"resourceLimits", v1_10, v1_10},
	{"role", v1_9, v1_10},
	{"networks", v1_5, v1_8},
	{"killSelection", v1_4, v1_4 + lastPatch},
	{"portDefinitions", v1_0, v1_2},
}

// versionOf infers a server's version from an app that it printed, for a server that reports none or too low a one.
func versionOf(printed definition.Object, reported Version) Version {
	if IsPod(printed) && printed["role"] != nil {
		return max(cmp.Or(reported, v1_10), v1_9)
	} else if IsPod(printed) {
		return max(cmp.Or(reported, v1_8), v1_4)
	}
	for _, marker := range versionMarkers {
		if printed[marker.key] != nil {
			return max(cmp.Or(reported, marker.latest), marker.first)
		}
	}
	return cmp.Or(reported, v0_15+lastPatch)
}
