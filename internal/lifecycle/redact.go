package lifecycle

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// redactor is the one for state. It knows secrets_wo, and what the definitions show. Platforms add what the live app knows.
func (r *Resource) redactor(given secrets.Values, specs ...app.Spec) secrets.Redactor {
	return secrets.Redactor{Logs: r.LogsInStatus}.With(secrets.Know(func(known *secrets.Known) {
		known.Placeholders(given)
		for _, spec := range specs {
			learnSpec(known, r.Format, spec)
			for place := range secretPlaces(spec) {
				if len(given.Lacking(secrets.PlaceholderNames(place.template))) == 0 {
					known.Delimited(given.FillText(place.template))
				}
			}
		}
	}))
}

func learnSpec(known *secrets.Known, format app.Format, spec app.Spec) {
	known.Public(spec.Parts...)
	for _, object := range spec.Objects {
		known.Public(object.Key)
		known.Definition(object.Normal)
		definition.WalkStrings(object.Normal, func(path definition.Path, text string) {
			if exposure := format.Exposure(object.Key, path); exposure >= app.Secret {
				known.Secret("("+object.Key+":"+path.String()+")", decoded(text, exposure))
			}
		})
	}
}

func decoded(text string, exposure app.Exposure) string {
	if exposure == app.EncodedSecret {
		return secrets.DecodeBase64(text)
	}
	return text
}

// knownFromLive is what a look adds. The secrets that run may differ from secrets_wo, which a refresh does not even have.
func (r *Resource) knownFromLive(state State, applied app.Spec, live *app.Spec) *secrets.Known {
	return secrets.Know(func(known *secrets.Known) {
		switch {
		case live != nil:
			learnSpec(known, r.Format, *live)
			running := live.ByKey()
			for place := range secretPlaces(applied) {
				if text, values, fits := r.readPlace(place, running); fits {
					known.Placeholders(values)
					known.Delimited(text)
				} else if !secrets.HasPlaceholder(text) {
					known.Marked(text)
				}
			}
		case len(secretNames(applied)) > 0:
			known.UnreadableDefinition("the platform does not show the values of secrets_wo that the app was given")
		case state.Record.Import.StandIn:
			known.Unreadable("the definition of the imported app cannot be read")
		}
	})
}

// refusalOf redacts what a server says about a write. It may echo any field, and any may hold a sensitive variable.
func (r *Resource) refusalOf(spec app.Spec, redactor secrets.Redactor, text string) string {
	return message(text, redactor.With(fieldsOf(r.Format, spec, text)))
}

// fieldsOf knows the fields of the objects that a refusal is about.
func fieldsOf(format app.Format, spec app.Spec, text string) *secrets.Known {
	return secrets.Know(func(known *secrets.Known) {
		for _, object := range spec.Objects {
			if len(spec.Objects) > 1 && !strings.Contains(text, object.Key) {
				continue
			}
			definition.WalkStrings(object.Normal, func(path definition.Path, value string) {
				shownAnyway := strings.Contains(object.Key, value) || secrets.IdentifiesItem(path) || secrets.HasPlaceholder(value)
				if !shownAnyway && format.Exposure(object.Key, path) == app.Hidden {
					known.Field(path, value)
				}
			})
		}
	})
}

// message returns a platform's error or warning, fit to print.
func message(text string, redactor secrets.Redactor) string {
	return app.Clean(redactor.Message(text), maxMessageBytes)
}

func redactWarnings(warnings []app.Warning, redactor secrets.Redactor) []app.Warning {
	var redacted []app.Warning
	for _, warning := range warnings {
		warning = warning.Redacted(redactor)
		warning.Detail = app.Clean(warning.Detail, maxMessageBytes)
		if !slices.Contains(redacted, warning) {
			redacted = append(redacted, warning)
		}
	}
	return redacted
}
