package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/rollout"
)

// explain words the error that run returned.
func (d *deployment) explain(err error) *Error {
	name := nameOf(d.state.ID)
	var exists *app.ExistsError
	var stopped *rollout.Error
	var undeleted *deleteError
	switch {
	case errors.As(err, &exists):
		return d.explainExisting(exists)
	case errors.As(err, &undeleted):
		return &Error{
			Summary: "Unable to delete what left the definition of " + name,
			Detail:  message(err.Error(), d.redactor) + d.timeLimit + "\n\nThe new revision runs. The next apply tries the deletion again.",
		}
	case !errors.As(err, &stopped):
		return &Error{Summary: "Unable to deploy " + name, Detail: d.resource.refusalOf(d.work.wanted, d.redactor, err.Error()) + d.timeLimit}
	}
	failure := &Error{Summary: "Rollout of " + name + " did not finish", Detail: "The wait ended: " + message(stopped.Reason, d.redactor) + "."}
	if facts := stopped.Evidence(); facts != nil && !stopped.Seen.Last.Gone {
		withLogs := d.redactor
		withLogs.Logs = true
		status := app.StatusOf(*facts, withLogs)
		if status.Cause != "" && stopped.Outcome != rollout.Interrupted {
			failure.Summary = fmt.Sprintf("Rollout of %s failed (%s)", name, status.Cause)
		}
		if status.Diagnostics != "" {
			failure.Detail += "\n\n" + indent(status.Diagnostics)
		}
	}
	if !d.wroteAll && len(waves(d.work.wanted)) > 1 {
		failure.Detail += "\n\nLater waves were not written."
	}
	if ended := endedComponents(stopped.Evidence()); len(ended) > 0 && !d.isCreate && !d.request.Wanted.Redeploy {
		failure.Detail += "\n\n" + nameOf(strings.Join(ended, ",")) + " does not run again by itself. Change its definition, or set redeploy_on_failure = true."
	}
	return failure
}

func endedComponents(facts *app.Facts) []string {
	if facts == nil {
		return nil
	}
	var keys []string
	for _, component := range facts.Components {
		if component.Phase == app.PhaseFailed {
			keys = append(keys, component.Key)
		}
	}
	return keys
}

// timeLimitNote names the setting behind a "context deadline exceeded", if it was the operation's own.
func timeLimitNote(ctx context.Context) string {
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return ""
	}
	return "\n\nThe time ran out. The resource's timeouts argument sets how much there is."
}

func (d *deployment) explainExisting(exists *app.ExistsError) *Error {
	detail := message(exists.Error(), d.redactor) + ", and this resource does not overwrite what it did not create."
	if exists.Claimed {
		detail += " Two owners would undo each other's changes, so go on only if the other is gone, as after an apply that was killed."
	}
	if d.isCreate {
		detail += " To adopt it"
	} else {
		detail += " To adopt it, run terraform state rm on this resource and then"
	}
	detail += fmt.Sprintf(", add this block with your resource's name:\n\n  import {\n    to = %s.NAME\n    id = %s\n  }\n\n",
		d.resource.Type, hclString(exists.ID))
	return &Error{
		Summary: nameOf(strings.Join(exists.Keys, ",")) + " already exists",
		Detail:  detail + "If this is a replace, the cause is create_before_destroy, here or on a resource that depends on this one: an app cannot exist twice under one name.",
	}
}

// hclString quotes text so that Terraform reads it back as it is.
func hclString(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case !strconv.IsPrint(r):
			fmt.Fprintf(&quoted, `\U%08x`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + strings.NewReplacer("${", "$${", "%{", "%%{").Replace(quoted.String()) + `"`
}
