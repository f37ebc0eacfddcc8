package appdef

import (
	"math"
	"regexp"

	"terraform-provider-appdeploy/internal/definition"
)

type kind int

const (
	anything kind = iota
	text
	integer
	decimal
	boolean
	record  // named fields
	mapping // free keys, with values of one shape
	list
	set // a list whose order and repeats mean nothing
)

// shape describes a value, after the RAML types of Marathon's API.
type shape struct {
	kind   kind
	fields fields
	item   *shape
	// word is a string that is allowed in place of a record or number.
	word     func(string) bool
	enum     []string
	pattern  *regexp.Regexp
	rule     string // the pattern in words
	min, max float64

	required bool
	fallback definition.Node
	// shown keeps a value in the short form even at its default, and meansNone a list even when empty.
	shown, meansNone bool
	// Servers before since, or from until on, drop the value.
	since, until Version
}

type fields = map[string]shape

func (s shape) or(fallback definition.Node) shape { s.fallback = fallback; return s }
func (s shape) from(version Version) shape        { s.since = version; return s }
func (s shape) needed() shape                     { s.required = true; return s }
func (s shape) kept() shape                       { s.shown = true; return s }

func (s shape) storedBy(version Version) bool {
	return version == 0 || version >= s.since && (s.until == 0 || version < s.until)
}

func number(text string) definition.Number { return definition.Number(text) }
func oneOf(values ...string) shape         { return shape{kind: text, enum: values} }
func recordOf(members fields) shape        { return shape{kind: record, fields: members} }
func mappingOf(item shape) shape           { return shape{kind: mapping, item: &item} }
func listOf(item shape) shape              { return shape{kind: list, item: &item} }
func setOf(item shape) shape               { return shape{kind: set, item: &item} }

// explicitListOf is for a list that gets a default when absent, so that an empty one means something else.
func explicitListOf(item shape) shape { return shape{kind: list, item: &item, meansNone: true} }

const (
	protocolBoth     = "udp,tcp"
	protocolBothOld  = "tcp,udp"
	defaultPortName  = "default"
	disabledStrategy = "disabled"
)

var (
	str      = shape{kind: text}
	nonEmpty = shape{kind: text, pattern: regexp.MustCompile(`(?s).`), rule: "must not be empty"}
	flag     = shape{kind: boolean, fallback: false}
	count    = shape{kind: integer, max: math.MaxInt32}
	amount   = shape{kind: decimal, max: math.MaxFloat64}
	fraction = shape{kind: decimal, max: 1}
	port     = shape{kind: integer, max: math.MaxUint16}
	labels   = mappingOf(str)
	protocol = oneOf("tcp", "udp", protocolBoth).or("tcp")
	portName = shape{
		kind: text, pattern: regexp.MustCompile(`^[a-z0-9-]+$`),
		rule: "may hold only lower-case letters, digits and hyphens",
	}
	constraints = setOf(listOf(str))
	limit       = shape{kind: decimal, max: math.MaxFloat64, word: func(word string) bool { return word == "unlimited" }}
)

var portMappings = explicitListOf(recordOf(fields{
	"containerPort": port.or(number("0")).kept(),
	"hostPort":      port,
	"servicePort":   port.or(number("0")),
	"protocol":      protocol,
	"name":          portName.from(v1_0),
	"labels":        labels.from(v1_0),
	"networkNames":  listOf(str).from(v1_5),
}))

var volume = recordOf(fields{
	"containerPath": nonEmpty.needed(),
	"hostPath":      nonEmpty,
	"mode":          oneOf("RO", "RW"),
	"secret":        nonEmpty,
	"persistent": recordOf(fields{
		"type":        oneOf("root", "path", "mount"),
		"size":        count.needed(),
		"maxSize":     count,
		"profileName": str,
		"constraints": constraints,
	}),
	"external": recordOf(fields{
		"name":     str.needed(),
		"provider": str.needed(),
		"size":     count,
		"options":  mappingOf(shape{}),
		"shared":   flag.from(v1_8),
	}),
})

var container = recordOf(fields{
	"type": oneOf("DOCKER", "MESOS").or("DOCKER").kept(),
	"docker": recordOf(fields{
		"image":          nonEmpty.needed(),
		"forcePullImage": flag,
		"privileged":     flag,
		"parameters":     listOf(recordOf(fields{"key": str.needed(), "value": str.needed()})),
		"network":        oneOf("HOST", "BRIDGE", "USER"),
		"portMappings":   portMappings,
		"pullConfig":     recordOf(fields{"secret": nonEmpty.needed()}).from(v1_5),
		"credential":     recordOf(fields{"principal": str, "secret": str}),
	}),
	"appc":         recordOf(fields{"image": nonEmpty.needed(), "id": str, "labels": labels, "forcePullImage": flag}),
	"volumes":      listOf(volume),
	"portMappings": portMappings,
	"linuxInfo": recordOf(fields{
		"seccomp": recordOf(fields{"profileName": str, "unconfined": flag}),
		"ipcInfo": recordOf(fields{"mode": oneOf("PRIVATE", "SHARE_PARENT"), "shmSize": count}).from(v1_9),
	}).from(v1_8),
})

var healthCheck = recordOf(fields{
	"protocol":               oneOf("HTTP", "HTTPS", "TCP", "COMMAND", "MESOS_HTTP", "MESOS_HTTPS", "MESOS_TCP").or("HTTP").kept(),
	"path":                   str,
	"port":                   port,
	"portIndex":              count,
	"command":                recordOf(fields{"value": nonEmpty.needed()}),
	"gracePeriodSeconds":     count.or(number("300")),
	"intervalSeconds":        count.or(number("60")),
	"timeoutSeconds":         count.or(number("20")),
	"maxConsecutiveFailures": count.or(number("3")),
	"delaySeconds":           count.or(number("15")).from(v1_4),
	"ipProtocol":             oneOf("IPv4", "IPv6").or("IPv4").from(v1_6),
	"ignoreHttp1xx":          flag,
})

var readinessCheck = recordOf(fields{
	"name":                    nonEmpty.or("readinessCheck"),
	"protocol":                oneOf("HTTP", "HTTPS").or("HTTP"),
	"path":                    nonEmpty.or("/"),
	"portName":                portName.or("http-api").kept(),
	"intervalSeconds":         count.or(number("30")),
	"timeoutSeconds":          count.or(number("10")),
	"httpStatusCodesForReady": setOf(count).or(definition.List{number("200")}),
	"preserveLastResponse":    flag,
})

var check = recordOf(fields{
	"http":            recordOf(fields{"portIndex": count, "port": port, "path": str, "scheme": oneOf("HTTP", "HTTPS").or("HTTP")}),
	"tcp":             recordOf(fields{"portIndex": count, "port": port}),
	"exec":            recordOf(fields{"command": recordOf(fields{"shell": str, "argv": listOf(str)})}),
	"intervalSeconds": count.or(number("60")),
	"timeoutSeconds":  count.or(number("20")),
	"delaySeconds":    count.or(number("15")),
})

var appShape = recordOf(fields{
	"id":        nonEmpty.needed(),
	"cmd":       {kind: text, pattern: regexp.MustCompile(`(?s)..`), rule: "needs at least two characters; leave it out to run an image's own command"},
	"args":      listOf(str),
	"user":      str,
	"executor":  str.or(""),
	"instances": count.or(number("1")).kept(),
	"cpus":      amount.or(number("1")).kept(),
	"mem":       amount.or(number("128")).kept(),
	"disk":      amount.or(number("0")),
	"gpus":      count.or(number("0")).from(v1_2),
	"env":       mappingOf(shape{kind: record, fields: fields{"secret": nonEmpty.needed()}, word: func(string) bool { return true }}),
	"secrets":   mappingOf(recordOf(fields{"source": nonEmpty.needed()})).from(v1_2),
	"labels":    labels,
	"tty":       {kind: boolean, since: v1_5},

	"uris":      listOf(str),
	"storeUrls": {kind: list, item: &str, until: v1_5},
	"fetch": listOf(recordOf(fields{
		"uri": nonEmpty.needed(), "extract": flag.or(true), "executable": flag, "cache": flag, "destPath": str.from(v1_4),
	})),
	"container": container,

	"networks": listOf(recordOf(fields{
		"mode": oneOf(modeHost, modeBridge, modeContainer).or(modeContainer).kept(), "name": nonEmpty, "labels": labels,
	})).or(definition.List{definition.Object{"mode": modeHost}}),
	"ipAddress": recordOf(fields{
		"networkName": nonEmpty,
		"groups":      listOf(str),
		"labels":      labels,
		"discovery": recordOf(fields{"ports": listOf(recordOf(fields{
			"number": port.needed(), "name": portName, "protocol": protocol, "labels": labels,
		}))}),
	}),
	"ports": explicitListOf(port),
	"portDefinitions": explicitListOf(recordOf(fields{
		"port": port.or(number("0")).kept(), "protocol": protocol.from(v1_0), "name": portName.from(v1_0), "labels": labels.from(v1_0),
	})),
	"requirePorts": flag,

	"healthChecks":    setOf(healthCheck),
	"readinessChecks": listOf(readinessCheck).from(v1_0),
	"check":           check.from(v1_8),

	"constraints":           constraints,
	"acceptedResourceRoles": {kind: set, item: &str, meansNone: true},
	"role":                  nonEmpty.from(v1_9),
	"resourceLimits":        recordOf(fields{"cpus": limit, "mem": limit}).or(definition.Object{}).from(v1_10),
	"executorResources": recordOf(fields{
		"cpus": amount.or(number("0.1")), "mem": amount.or(number("32")), "disk": amount.or(number("10")),
	}).from(v1_8),

	"dependencies":               setOf(nonEmpty),
	"backoffSeconds":             count.or(number("1")),
	"backoffFactor":              {kind: decimal, min: 1, max: math.MaxFloat64, fallback: number("1.15")},
	"maxLaunchDelaySeconds":      count.or(number("300")),
	"taskKillGracePeriodSeconds": count.from(v1_2),
	"killSelection":              oneOf("YOUNGEST_FIRST", "OLDEST_FIRST").or("YOUNGEST_FIRST").from(v1_4),
	"upgradeStrategy":            recordOf(fields{"minimumHealthCapacity": fraction.needed(), "maximumOverCapacity": fraction.needed()}),
	"unreachableStrategy": {
		kind:   record,
		fields: fields{"inactiveAfterSeconds": count.or(number("0")), "expungeAfterSeconds": count.or(number("0"))},
		word:   func(word string) bool { return word == disabledStrategy },
		since:  v1_4,
	},
	"residency": recordOf(fields{"relaunchEscalationTimeoutSeconds": count, "taskLostBehavior": str}),
})

// outputKeys appear only in a server's answers.
var outputKeys = []string{
	"version", "versionInfo", "tasksStaged", "tasksRunning", "tasksHealthy", "tasksUnhealthy", "tasks", "deployments",
	"readinessCheckResults", "lastTaskFailure", "taskStats", "tasksStats",
}
