package engine

import (
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/secrets"
)

// Settings are a master's settings as it shows them.
type Settings struct {
	kind      Kind
	values    map[string]string
	arguments []string
	// hasEnvironment is true if the engine's own client started the master, and so made its environment from the settings.
	hasEnvironment bool
}

var (
	// masked matches what Spark and Flink show in place of a value that looks secret.
	masked = lazyregexp.New(`^\*{6,}(\(redacted\))?$`)
	// variableKey matches the settings that become a variable of the master or of its workers.
	variableKey = lazyregexp.New(`^(?:spark\.yarn\.appMasterEnv|spark\.executorEnv|containerized\.(?:master|taskmanager)\.env)\.(.+)`)
)

func (s Settings) number(key string, otherwise int) int {
	if number, err := strconv.Atoi(strings.TrimSpace(s.values[key])); err == nil {
		return number
	}
	return otherwise
}

// Teach adds the variables, and the passwords among the other settings and the arguments.
func (s Settings) Teach(known *secrets.Known) {
	others := definition.Object{}
	for key, value := range s.values {
		if masked().MatchString(value) {
			continue
		}
		if name := variableKey().FindStringSubmatch(key); name != nil {
			known.Variable(name[1], value)
		} else {
			others[key] = value
		}
	}
	// An argument is named by the one before it, as in --password VALUE.
	for i, argument := range s.arguments {
		others[strconv.Itoa(i)+" "+s.arguments[max(0, i-1)]] = argument
	}
	known.Passwords(others)
}

// Gap says what the app knows beyond what Teach adds, or returns "" if nothing.
func (s Settings) Gap() string {
	if !s.hasEnvironment {
		return "its master does not show its environment"
	}
	for _, value := range s.values {
		if masked().MatchString(value) {
			return "its master masks some of its settings"
		}
	}
	return ""
}
