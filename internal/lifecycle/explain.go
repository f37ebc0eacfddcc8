package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/rollout"
	"terraform-provider-appdeploy/internal/secrets"
)

// explain words the error that run returned.
func (d *deployment) explain(err error) *Error {
	// An object that could not be written is not in the id yet, and one that could not be deleted is still in it.
	id := d.state.ID
	if wanted := d.resource.Format.ID(d.work.wanted); wanted != "" && wanted != id {
		id = strings.Trim(wanted+","+strings.Join(keysOnlyIn(d.attempted, d.work.wanted), ","), ",")
	}
	name := nameAtFault(id, err.Error())
	if exists, is := errors.AsType[*app.ExistsError](err); is {
		return d.resource.explainExisting(exists, d.isCreate, d.redactor)
	}
	if _, is := errors.AsType[*deleteError](err); is {
		return &Error{
			Summary: "Unable to delete what left the definition: " + name,
			Detail:  message(err.Error(), d.redactor) + d.timeLimit + "\n\nThe new revision runs. The next apply tries the deletion again.",
		}
	}
	stopped, waited := errors.AsType[*rollout.Error](err)
	if !waited {
		return &Error{Summary: "Unable to deploy " + name, Detail: d.resource.refusalOf(d.work.wanted, d.redactor, err.Error()) + d.timeLimit}
	}
	failure := &Error{Summary: "Rollout of " + name + " did not finish", Detail: "The wait ended: " + message(stopped.Reason, d.redactor) + "."}
	var ended, troubled []string
	if facts := stopped.Evidence(); facts != nil && !stopped.Seen.Last.Gone {
		for _, component := range facts.Components {
			if component.Phase == app.PhaseFailed {
				ended = append(ended, component.Key)
			}
			if state := component.State(); state == app.StateFailed || state == app.StatePartial || state == app.StateUndeployed {
				troubled = append(troubled, component.Key)
			}
		}
		withLogs := d.redactor
		withLogs.Logs = true
		status := app.StatusOf(*facts, withLogs)
		if status.Cause != "" && stopped.Outcome != rollout.Interrupted {
			failure.Summary = fmt.Sprintf("Rollout of %s failed (%s)", nameAmong(id, troubled), status.Cause)
		}
		if status.Diagnostics != "" {
			failure.Detail += "\n\n" + indent(status.Diagnostics)
		}
	}
	if !d.wroteAll && len(waves(d.work.wanted, d.work.comparison.Operation)) > 1 {
		failure.Detail += "\n\nLater waves were not written."
	}
	if len(ended) > 0 && !d.isCreate && !d.request.Wanted.Redeploy {
		failure.Detail += "\n\n" + nameKeys(ended) + " does not run again by itself. Change its definition, or set redeploy_on_failure = true."
	}
	return failure
}

// timeLimitNote names the setting behind a "context deadline exceeded", if it was the operation's own.
func timeLimitNote(ctx context.Context) string {
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return ""
	}
	return "\n\nThe time ran out. The resource's timeouts argument sets how much there is."
}

func (r *Resource) explainExisting(exists *app.ExistsError, isCreate bool, redactor secrets.Redactor) *Error {
	detail := message(exists.Error(), redactor) + ", and this resource does not overwrite what it did not create."
	if exists.Claimed {
		detail += " Two owners would undo each other's changes, so go on only if the other is gone, as after an apply that was killed."
	}
	if isCreate {
		detail += " To adopt it"
	} else {
		detail += " To adopt it, run terraform state rm on this resource and then"
	}
	detail += fmt.Sprintf(", add this block with your resource's name:\n\n  import {\n    to = %s.NAME\n    id = %s\n  }\n\n",
		r.Type, hclString(exists.ID))
	return &Error{
		Summary: nameKeys(exists.Keys) + " already exists",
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
