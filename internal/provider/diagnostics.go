package provider

import (
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/secrets"
)

// report turns warnings and an error into diagnostics. summary is for an error
// that has none of its own. None is attached to the definition attribute:
// Terraform would print its source, with any secret in it.
func report(diagnostics *diag.Diagnostics, summary string, warnings []app.Warning, err error) {
	for _, warning := range warnings {
		diagnostics.AddWarning(app.Clean(warning.Summary, app.MaxTextBytes), app.Clean(warning.Detail, 4*app.MaxTextBytes))
	}
	var worded *lifecycle.Error
	switch {
	case err == nil:
	case errors.Is(err, lifecycle.ErrSettingsUnknown):
		diagnostics.AddError(summary, "The provider's settings are not known until apply. "+
			"Add depends_on for the resource that they come from, or apply that resource first with -target.")
	case !errors.As(err, &worded):
		diagnostics.AddError(summary, app.Clean(secrets.Redactor{}.Message(err.Error()), app.MaxTextBytes))
	default:
		diagnostics.AddError(worded.Summary, worded.Detail)
	}
}

// reportRead is report for a data source, whose warnings no resource has redacted.
func reportRead(diagnostics *diag.Diagnostics, summary string, warnings []app.Warning, err error) {
	for i, warning := range warnings {
		warnings[i].Detail = secrets.Redactor{}.Message(warning.Detail)
	}
	report(diagnostics, summary, warnings, err)
}
