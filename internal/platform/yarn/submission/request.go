package submission

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/hadoopconf"
	"terraform-provider-appdeploy/internal/platform/yarn/launchscript"
	"terraform-provider-appdeploy/internal/secrets"
)

// maxTags is the default of yarn.resourcemanager.application.max-tags.
const maxTags = 10

// ConfidentialTag is on the applications that have write-only secrets.
const ConfidentialTag = "appdeploy-confidential"

// Tag marks the applications submitted from a definition. After Terraform was killed during a create, it finds the
// job that is missing from the state. Diffs never depend on it.
func Tag(job app.Object) string {
	sum := sha256.Sum256([]byte(definition.Canonical(job.Normal)))
	return fmt.Sprintf("appdeploy-%x", sum[:6])
}

// Request returns the body that submits a job under an application id.
func Request(job app.Object, id string, values secrets.Values) []byte {
	body := values.Fill(job.Source)
	filled := variables(body)
	for i, variable := range variables(job.Source) {
		filled[i]["value"] = launchscript.Variable(variable["value"], values)
	}
	body["application-id"] = id
	ours := definition.List{Tag(job)}
	if len(secrets.PathsOf(job.Source)) > 0 {
		ours = append(ours, ConfidentialTag)
	}
	if tags := definition.At[definition.List](body, "application-tags", "tag"); len(tags) < maxTags {
		body["application-tags"] = definition.Object{"tag": slices.Concat(tags, ours[:min(len(ours), maxTags-len(tags))])}
	}
	return definition.Marshal(body)
}

func variables(submission definition.Object) []definition.Object {
	return definition.Objects(submission, "am-container-spec", "environment", "entry")
}

// CheckSecrets refuses the secrets that would not reach the command as they are.
func CheckSecrets(job app.Object, values secrets.Values) error {
	return launchscript.CheckCommand(definition.Fields("am-container-spec", "commands", "command"), command(job.Source), values)
}

// StandIn returns a valid submission for an imported application, whose command YARN does not report. It fails if submitted.
func StandIn(name, kind, queue string) definition.Object {
	stub := definition.Object{"am-container-spec": definition.Object{"commands": definition.Object{
		"command": standInCommand,
	}}}
	definition.Put(stub, "application-name", name)
	definition.Put(stub, "application-type", kind)
	definition.Put(stub, "queue", hadoopconf.Queue(queue))
	return stub
}

const standInCommand = "echo 'YARN cannot tell the command of an imported application' >&2; exit 1"

// IsStandIn reports whether a normalized submission has the command that StandIn gave it.
func IsStandIn(job definition.Object) bool {
	return definition.At[string](job, "am-container-spec", "commands", "command") == standInCommand
}
