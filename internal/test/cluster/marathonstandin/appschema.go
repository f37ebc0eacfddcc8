package marathonstandin

const idSegment = `(([a-z0-9]|[a-z0-9][a-z0-9\-]*[a-z0-9])\.)*([a-z0-9]|[a-z0-9][a-z0-9\-]*[a-z0-9])`

var (
	portNumber      = integer(65535)
	portName        = matching(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)
	portProtocol    = oneOf("tcp", "udp", "udp,tcp").or("tcp")
	labelsShape     = mapOf(anyText).or(tree{})
	constraintShape = listOf(listOf(anyText)).or([]any{})
	secretReference = object(fields{"secret": anyText.required()})
	limitShape      = textOr(oneOf("unlimited"), amount)

	mappingsShape = listOf(object(fields{
		"containerPort": portNumber.or(0), "hostPort": portNumber, "servicePort": portNumber.or(0),
		"protocol": portProtocol, "name": portName, "labels": labelsShape, "networkNames": listOf(anyText),
	}))

	volumeFields = object(fields{
		"containerPath": someText.required(), "hostPath": anyText, "secret": anyText, "mode": oneOf("RO", "RW"),
		"persistent": object(fields{
			"type": oneOf("root", "path", "mount"), "size": count.required(), "maxSize": count,
			"profileName": anyText, "constraints": constraintShape,
		}),
		"external": object(fields{
			"size": count, "name": anyText, "provider": anyText, "options": labelsShape, "shared": boolean.or(false),
		}),
	})

	volumeShape = typed("jsobject", func(v tree, path string, found *problems) any {
		found.addIf(v["secret"] == nil && v["mode"] == nil, path+"/mode", undefined("mode", v))
		return volumeFields.read(v, path, found)
	})

	containerShape = object(fields{
		"type": oneOf("DOCKER", "MESOS").or("DOCKER"),
		"docker": object(fields{
			"image": someText.required(), "forcePullImage": boolean, "privileged": boolean,
			"network": oneOf("BRIDGE", "HOST", "USER", "NONE"), "portMappings": mappingsShape,
			"parameters": listOf(object(fields{"key": anyText.required(), "value": anyText.required()})).or([]any{}),
			"credential": object(fields{"principal": anyText, "secret": anyText}), "pullConfig": secretReference,
		}),
		"linuxInfo": object(fields{
			"seccomp": object(fields{"profileName": anyText, "unconfined": boolean.or(false)}),
			"ipcInfo": object(fields{"mode": oneOf("PRIVATE", "SHARE_PARENT"), "shmSize": count}),
		}),
		"volumes":      listOf(volumeShape).or([]any{}),
		"portMappings": mappingsShape,
	})

	healthCheckShape = object(fields{
		"protocol": oneOf("HTTP", "HTTPS", "TCP", "COMMAND", "MESOS_HTTP", "MESOS_HTTPS", "MESOS_TCP").or("HTTP"),
		"command":  object(fields{"value": anyText.required()}),
		"path":     anyText, "port": portNumber, "portIndex": count, "ignoreHttp1xx": boolean,
		"gracePeriodSeconds": count.or(300), "intervalSeconds": count.or(60), "timeoutSeconds": count.or(20),
		"maxConsecutiveFailures": count.or(3), "delaySeconds": count.or(15), "ipProtocol": oneOf("IPv4", "IPv6").or("IPv4"),
	})

	readinessCheckShape = object(fields{
		"name": anyText.or("readinessCheck"), "protocol": oneOf("HTTP", "HTTPS").or("HTTP"), "path": anyText.or("/"),
		"portName": anyText.or("http-api"), "intervalSeconds": count.or(30), "timeoutSeconds": count.or(10),
		"httpStatusCodesForReady": listOf(count).or([]any{200}), "preserveLastResponse": boolean,
	})

	checkShape = object(fields{
		"http": object(fields{
			"portIndex": count, "port": portNumber, "path": anyText, "scheme": oneOf("HTTP", "HTTPS").or("HTTP"),
		}),
		"tcp":             object(fields{"portIndex": count, "port": portNumber}),
		"exec":            object(fields{"command": object(fields{"shell": anyText, "argv": listOf(anyText)})}),
		"intervalSeconds": count.or(60), "timeoutSeconds": count.or(20), "delaySeconds": count.or(15),
	})

	ipAddressShape = object(fields{
		"networkName": anyText, "labels": labelsShape,
		"discovery": object(fields{"ports": listOf(object(fields{
			"number": portNumber.required(), "name": portName.required(), "protocol": portProtocol, "labels": labelsShape,
		}))}),
	})

	appShape = object(fields{
		"id":                    matching(`^/*((\.\.|` + idSegment + `)(/+|$))+$`).required(),
		"acceptedResourceRoles": listOf(anyText),
		"args":                  listOf(anyText),
		"backoffFactor":         amount.or(1.15),
		"backoffSeconds":        count.or(1),
		"check":                 checkShape,
		"cmd":                   someText,
		"constraints":           constraintShape,
		"container":             containerShape,
		"cpus":                  amount.or(1),
		"dependencies":          listOf(anyText),
		"disk":                  amount,
		"env":                   mapOf(textOr(anyText, secretReference)),
		"executor":              anyText,
		"executorResources":     object(fields{"cpus": amount.or(0.1), "mem": amount.or(32), "disk": amount.or(10)}),
		"fetch": listOf(object(fields{
			"uri": anyText.required(), "extract": boolean.or(true), "executable": boolean, "cache": boolean, "destPath": anyText,
		})),
		"gpus":                  count,
		"healthChecks":          listOf(healthCheckShape),
		"instances":             count.or(1),
		"ipAddress":             ipAddressShape,
		"killSelection":         oneOf("YOUNGEST_FIRST", "OLDEST_FIRST").or("YOUNGEST_FIRST"),
		"labels":                labelsShape,
		"maxLaunchDelaySeconds": count,
		"mem":                   amount.or(128),
		"networks": listOf(object(fields{
			"name": anyText, "mode": oneOf(modeHost, modeBridge, modeContainer).or(modeContainer), "labels": labelsShape,
		})),
		"portDefinitions": listOf(object(fields{
			"port": portNumber, "protocol": portProtocol, "name": portName, "labels": labelsShape,
		})),
		"ports":                      listOf(portNumber),
		"readinessChecks":            listOf(readinessCheckShape),
		"requirePorts":               boolean,
		"residency":                  object(fields{}),
		"resourceLimits":             object(fields{"cpus": limitShape, "mem": limitShape}),
		"role":                       anyText,
		"secrets":                    mapOf(object(fields{"source": anyText.required()})),
		"taskKillGracePeriodSeconds": count,
		"tty":                        boolean,
		"unreachableStrategy": textOr(oneOf("disabled"), object(fields{
			"inactiveAfterSeconds": count.or(0), "expungeAfterSeconds": count.or(0),
		})),
		"upgradeStrategy": object(fields{
			"minimumHealthCapacity": number(0, 1).required(), "maximumOverCapacity": number(0, 1).required(),
		}),
		"uris": listOf(anyText),
		"user": anyText,
	})
)
