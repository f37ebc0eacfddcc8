package provider

import (
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/lifecycle"
)

// settingNames are the arguments that state keeps, besides the definition and its namespace.
var settingNames = []string{
	"wait", "ignore_paths", "restart_triggers", "rollback_on_failure", "redeploy_on_failure",
	"allow_data_loss", "secrets_wo_version", "timeouts",
}

// readArguments takes an unknown value for an unset one.
func readArguments(values attributes, diagnostics *diag.Diagnostics) lifecycle.Arguments {
	arguments := lifecycle.Arguments{
		Definition:    textOf(values["definition"]),
		Scope:         textOf(values["namespace"]),
		Wait:          readWait(attributesOf(values["wait"]), diagnostics),
		Triggers:      textsOf(values["restart_triggers"]),
		Rollback:      flagOf(values["rollback_on_failure"]),
		Redeploy:      flagOf(values["redeploy_on_failure"]),
		AllowDataLoss: flagOf(values["allow_data_loss"]),
	}
	if version := values["secrets_wo_version"]; isSet(version) {
		arguments.SecretsVersion = numberOf(version).Text('f', 0)
	}
	for i, entry := range elementsOf(values["ignore_paths"]) {
		if !isSet(entry) {
			continue
		}
		pattern, err := definition.ParsePattern(textOf(entry))
		if err != nil {
			diagnostics.AddAttributeError(path.Root("ignore_paths").AtListIndex(i), "Invalid path",
				fmt.Sprintf("%q is not a path such as spec.template.spec.containers[name=app].image: %v.", textOf(entry), err))
			continue
		}
		arguments.Ignore = append(arguments.Ignore, pattern)
	}
	return arguments
}

func readWait(values attributes, diagnostics *diag.Diagnostics) app.Wait {
	options := app.DefaultWait()
	options.UntilCompleted = textOf(values["until"]) == "completed"
	options.LoadBalancers = flagOf(values["load_balancers"])
	if isSet(values["enabled"]) {
		options.Enabled = flagOf(values["enabled"])
	}
	if isSet(values["min_ready_instances"]) {
		options.MinReady = new(intOf(values["min_ready_instances"]))
	}
	if isSet(values["max_failures"]) {
		options.MaxFailures = intOf(values["max_failures"])
	}
	for name, duration := range map[string]*time.Duration{"stable_for": &options.StableFor, "blocked_for": &options.BlockedFor} {
		if !isSet(values[name]) {
			continue
		}
		var err error
		if *duration, err = time.ParseDuration(textOf(values[name])); err != nil || *duration < 0 {
			diagnostics.AddAttributeError(path.Root("wait").AtName(name), "Invalid duration",
				fmt.Sprintf(`wait.%s must be a duration such as "0s", "45s" or "1m30s", not %q.`, name, textOf(values[name])))
		}
	}
	return options
}

func intOf(value tftypes.Value) int {
	whole, _ := numberOf(value).Int64()
	return int(whole)
}

// readSecrets needs the configuration: Terraform puts write-only values nowhere else.
func readSecrets(config attributes) lifecycle.Secrets {
	return lifecycle.Secrets{Values: textsOf(config["secrets_wo"]), Pending: !config["secrets_wo"].IsFullyKnown()}
}
