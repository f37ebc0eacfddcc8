package lifecycle

import (
	"cmp"
	"errors"
	"fmt"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/rollout"
	"terraform-provider-appdeploy/internal/secrets"
)

// Output collects what a data source or an action has to say. Finish is the only way to get it back, and redacts
// it with all that was learned of the app on the way.
type Output struct {
	// Redactor is the one for state. An app's own Facts.Known is added where its status is made.
	Redactor secrets.Redactor

	known    []*secrets.Known
	warnings []app.Warning
}

// Note takes in what an app could know, which may be nil, and the warnings of the same look.
func (o *Output) Note(known *secrets.Known, warnings ...app.Warning) {
	o.known, o.warnings = append(o.known, known), append(o.warnings, warnings...)
}

// Finish returns the warnings and the error, fit to print. title is for an error that no wait explains.
func (o *Output) Finish(title string, err error) ([]app.Warning, error) {
	if len(o.warnings) == 0 && err == nil {
		return nil, nil
	}
	redactor := o.Redactor.With(o.known...)
	warnings := redactWarnings(o.warnings, redactor)
	if err == nil || errors.Is(err, ErrSettingsUnknown) {
		return warnings, err
	}
	if failed, is := errors.AsType[*waitError](err); is {
		return warnings, o.explainWait(failed, redactor)
	}
	if _, ours := errors.AsType[*app.NoRestartError](err); ours {
		return warnings, &Error{Summary: title, Detail: message(err.Error(), redactor)}
	}
	return warnings, &Error{Summary: title, Detail: quote(err.Error(), redactor)}
}

// quote is message for a text that may be a server's. It is withheld if the server could be quoting an unknown secret.
func quote(text string, redactor secrets.Redactor) string {
	return app.Clean(cmp.Or(redactor.Redact(secrets.PlatformWords(text)), redactor.Omission()), maxMessageBytes)
}

// waitError is the end of a data source's or an action's wait.
type waitError struct {
	stopped *rollout.Error
	// subject is what failed, such as "Restart of /shop/web". setting names the argument that holds the time limit.
	subject, setting string
	timedOut         bool
	// advice is a last paragraph.
	advice string
}

func (e *waitError) Error() string {
	return e.subject + " did not finish"
}

func (o *Output) explainWait(e *waitError, redactor secrets.Redactor) *Error {
	reason := message(e.stopped.Reason, redactor)
	if e.stopped.Outcome == rollout.Unseen {
		reason = quote(e.stopped.Reason, redactor)
	}
	failure := &Error{Summary: e.Error(), Detail: "The wait ended: " + reason + "."}
	if facts := e.stopped.Evidence(); facts != nil {
		// What an earlier look could not read, such as a Secret from before its rotation, says nothing of these instances.
		withLogs := o.Redactor
		withLogs.Logs = true
		status := app.StatusOf(*facts, withLogs)
		if status.Cause != "" && e.stopped.Outcome != rollout.Interrupted {
			failure.Summary = fmt.Sprintf("%s failed (%s)", e.subject, status.Cause)
		}
		if status.Diagnostics != "" {
			failure.Detail += "\n\n" + indent(status.Diagnostics)
		}
	}
	if e.timedOut {
		failure.Detail += "\n\n" + e.setting + " sets how much time there is."
	}
	if e.advice != "" {
		failure.Detail += "\n\n" + e.advice
	}
	return failure
}

// CannotConnect is a plan's warning about settings that do not work yet.
func CannotConnect(err error) []app.Warning {
	return []app.Warning{{Summary: "The apply will fail unless the provider can connect", Detail: message(err.Error(), secrets.Redactor{})}}
}
