// Package submission normalizes the application submissions of YARN jobs. It calls no server.
package submission

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
	"terraform-provider-appdeploy/internal/platform/yarn/hadoopconf"
	"terraform-provider-appdeploy/internal/platform/yarn/launchscript"
	"terraform-provider-appdeploy/internal/platform/yarn/queues"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// Format implements app.Format. A Spec has one object, the job, whose key is its name.
type Format struct{}

var _ app.PathChecker = Format{}

// Normalize leaves credentials out of what is compared: tokens expire, and fresh ones are no reason to kill a job.
func (Format) Normalize(documents []definition.Document, _ string, _ app.Memo) (app.Spec, error) {
	document, err := definition.Single(documents, "YARN application submission")
	if err != nil {
		return app.Spec{}, err
	}
	reader := &schema.Reader{Lenient: true, KeepUnknown: func(definition.Path) bool { return true }}
	source := reader.Read(submissionType, definition.At[definition.Object](document.Root))
	if len(reader.Faults) == 0 {
		validate(reader, source)
	}
	if err := reader.Err(document); err != nil {
		return app.Spec{}, err
	}

	key := Key(definition.At[string](source, "application-name"))
	spec := app.Spec{Objects: []app.Object{{Key: key, Source: source, Normal: normalize(source), Origin: document, RunsOnce: true}}}
	if len(reader.Unknown) > 0 {
		spec.Warnings = []app.Warning{{
			Summary: "The submission of " + key + " has keys that Hadoop 3.4 does not know",
			Detail:  "They are sent as written, and a ResourceManager silently ignores them: " + schema.Summary(reader.Unknown),
		}}
	}
	return spec, nil
}

// Key returns the key of a job with this name, which may be empty.
func Key(name string) string { return cmp.Or(name, "job") }

func validate(r *schema.Reader, source definition.Object) {
	path := definition.Fields("am-container-spec")
	if command(source) == "" && source["unmanaged-AM"] != true {
		r.Refuse(path.Field("commands", "command"), "is required: it starts the application's master")
	}
	if secrets.HasPlaceholder(definition.At[string](source, "application-name")) {
		r.Refuse(definition.Fields("application-name"), "cannot hold a secret")
	}
	for _, entry := range localResources(source) {
		for _, field := range []string{"resource", "type", "visibility"} {
			if definition.At[string](entry, "value", field) == "" {
				r.Refuse(path.Field("local-resources", "entry").Match("key", definition.At[string](entry, "key")).Field("value", field), "is required")
			}
		}
	}
}

// Command returns what starts a job's master.
func Command(job app.Object) string { return command(job.Source) }

// command joins the commands with spaces, as the NodeManager does.
func command(submission definition.Object) string {
	var parts []string
	for _, part := range definition.At[definition.List](submission, "am-container-spec", "commands", "command") {
		parts = append(parts, definition.At[string](part))
	}
	return strings.Join(parts, " ")
}

func normalize(source definition.Object) definition.Object {
	normal := definition.CloneObject(source)
	// These two fields have a second value that means what their default does.
	if normal["priority"] == definition.Int(-1) {
		delete(normal, "priority")
	}
	if normal["attempt-failures-validity-interval"] == definition.Int(0) {
		delete(normal, "attempt-failures-validity-interval")
	}
	definition.Put(normal, "queue", hadoopconf.Queue(definition.At[string](normal, "queue")))
	// The ResourceManager keeps tags in lower case.
	if tags := definition.At[definition.Object](normal, "application-tags"); tags["tag"] != nil {
		tags["tag"] = definition.MapStrings(tags["tag"], strings.ToLower)
	}
	submissionType.Shorten(normal)
	// The scheduler rounds zero cores up to one.
	resource := definition.At[definition.Object](normal, "resource")
	if cores, _ := definition.AsInt(resource["vCores"]); resource != nil && cores == 0 {
		resource["vCores"] = definition.Int(1)
	}
	container := definition.At[definition.Object](normal, "am-container-spec")
	delete(container, "credentials")
	if joined := command(source); joined != "" {
		definition.At[definition.Object](container, "commands")["command"] = joined
	}
	definition.Put(normal, "am-container-spec", container)
	return normal
}

// ID is empty: the ResourceManager assigns it.
func (Format) ID(app.Spec) string { return "" }

// Classify asks for a replace whatever differs, since an application cannot be changed or restarted. Only a move to another queue is undone in place.
func (Format) Classify(comparison app.Comparison) app.Change {
	to := comparison.To.Objects[0]
	var why string
	memo := app.ReadMemo[struct{ Placement queues.Placement }](comparison.Memo)
	edits, moves := memo.Placement.Split(comparison.Diffs[to.Key])
	switch _, same := comparison.From.Find(to.Key); {
	case !same || len(edits) > 0:
		why = "YARN cannot change a job"
	case comparison.Restart != "" || comparison.Revive != "":
		why = "YARN cannot start a job again"
	case moves:
		return app.Change{Objects: map[string]app.Action{to.Key: app.ActionUpdate}}
	default:
		return app.Change{}
	}
	return app.Change{
		Objects: map[string]app.Action{to.Key: app.ActionRecreate},
		Replace: why + ". If it still runs it is killed, and work that it has not saved is lost. It is then submitted again, under a new application id.",
	}
}

// Exposure shows sizes and where the job runs.
func (Format) Exposure(_ string, path definition.Path) app.Exposure {
	switch {
	case path.Under("am-container-spec", "credentials"):
		return app.Secret
	case path.Under("resource") || path.Is("queue") || path.Is("priority") || path.Is("max-app-attempts"),
		slices.ContainsFunc(submissionType.At(path), func(t schema.Type) bool { return t.Enum != nil }):
		return app.Shown
	}
	return app.Hidden
}

func (Format) CanHold(_ app.Object, path definition.Path) bool {
	return len(submissionType.At(path)) > 0
}

// StoredData is empty: killing a job deletes nothing that it has saved.
func (Format) StoredData(app.Object, app.Memo) string { return "" }

// MaxTags is the default of yarn.resourcemanager.application.max-tags.
const MaxTags = 10

// ConfidentialTag is on the applications that have write-only secrets.
const ConfidentialTag = "appdeploy-confidential"

// Tag marks the applications submitted from a definition. After Terraform was killed during a create, it finds the
// job that is missing from the state. Diffs never depend on it.
func Tag(job app.Object) string {
	sum := sha256.Sum256([]byte(definition.Canonical(job.Normal)))
	return fmt.Sprintf("appdeploy-%x", sum[:6])
}

// IsOurTag reports whether the provider has put a tag on an application.
func IsOurTag(tag string) bool { return strings.HasPrefix(tag, "appdeploy-") }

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
	if tags := definition.At[definition.List](body, "application-tags", "tag"); len(tags) < MaxTags {
		body["application-tags"] = definition.Object{"tag": slices.Concat(tags, ours[:min(len(ours), MaxTags-len(tags))])}
	}
	return definition.Marshal(body)
}

func variables(submission definition.Object) []definition.Object {
	return definition.Objects(submission, "am-container-spec", "environment", "entry")
}

// Check refuses a submission that must not be sent: a stand-in, one whose secrets would not reach the command as they
// are, or one with a file that no NodeManager would fetch. Normalize lets these pass, so that such a job can be destroyed.
func Check(job app.Object, values secrets.Values) error {
	if IsStandIn(job.Normal) {
		return app.ErrStandIn
	}
	faults := []error{launchscript.CheckCommand(definition.Fields("am-container-spec", "commands", "command"), command(job.Source), values)}
	for _, entry := range localResources(job.Source) {
		// Hadoop's file system for HTTP gives every file the time 0, which is also the default.
		timestamp, given := definition.AsInt(definition.At[definition.Object](entry, "value")["timestamp"])
		if address := definition.At[string](entry, "value", "resource"); timestamp < 0 || !given && !isHTTP(address) && !secrets.HasPlaceholder(address) {
			path := definition.Fields("am-container-spec", "local-resources", "entry").Match("key", definition.At[string](entry, "key")).Field("value", "timestamp")
			faults = append(faults, fmt.Errorf("%s: is required. YARN fetches a file only if this is its modification time in milliseconds, as hdfs dfs -stat %%Y prints it", path))
		}
	}
	return errors.Join(faults...)
}

func localResources(submission definition.Object) []definition.Object {
	return definition.Objects(submission, "am-container-spec", "local-resources", "entry")
}

func isHTTP(address string) bool {
	return strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
}

// Files lists the files that a job's master needs from a file system.
func Files(job app.Object) (files []string) {
	for _, entry := range localResources(job.Source) {
		files = append(files, definition.At[string](entry, "value", "resource"))
	}
	return slices.DeleteFunc(files, isHTTP)
}

// QueueRequest returns what a job asks of the scheduler for its master. Only that master knows what else it will ask for.
func QueueRequest(job app.Object) queues.Request {
	resource := definition.At[definition.Object](job.Source, "resource")
	memory, _ := definition.AsInt(resource["memory"])
	cores, _ := definition.AsInt(resource["vCores"])
	return queues.Request{
		Queue:      definition.At[string](job.Source, "queue"),
		Containers: []queues.Container{{Path: "resource", Size: yarnapi.Size{Memory: memory, VCores: cores}}},
	}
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
