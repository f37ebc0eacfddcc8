package lifecycle

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	scrubbed = "(secret)"
	// fragmentBytes is the shortest part of a long secret that is recognized
	// alone: logs are cut, wrapped and escaped at any point.
	fragmentBytes = 12
	// minGuessedBytes keeps values such as "1" in a Secret from garbling every message.
	minGuessedBytes = 4
)

// scrubber removes secrets from text that a platform or an app wrote.
type scrubber func(text string) string

// newScrubber knows the write-only values, and those that the specs hold at secret paths.
func (r *Resource) newScrubber(values secrets.Values, specs ...app.Spec) scrubber {
	index := sync.OnceValue(func() secretIndex {
		index := secretIndex{fragments: map[string]bool{}}
		for _, value := range values {
			index.add(value, 1)
		}
		for _, spec := range specs {
			for _, value := range r.secretValues(spec) {
				value = values.FillText(value)
				index.add(value, minGuessedBytes)
				if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
					index.add(string(decoded), minGuessedBytes)
				}
			}
		}
		return index
	})
	return func(text string) string {
		if text == "" {
			return ""
		}
		return index().scrub(text)
	}
}

func (r *Resource) secretValues(spec app.Spec) []string {
	var values []string
	for _, object := range spec.Objects {
		definition.WalkStrings(object.Normal, func(path definition.Path, text string) {
			if r.Format.Exposure(object.Key, path) == app.Secret {
				values = append(values, text)
			}
		})
	}
	return values
}

type secretIndex struct {
	short     []string
	fragments map[string]bool
}

func (x *secretIndex) add(value string, minBytes int) {
	if len(value) < minBytes {
		return
	}
	forms := []string{value, url.QueryEscape(value), url.PathEscape(value), base64.RawStdEncoding.EncodeToString([]byte(value))}
	// A server may quote a value, and then the JSON that holds it.
	for _, once := range escapedForms(value) {
		forms = append(append(forms, once), escapedForms(once)...)
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= minGuessedBytes {
			forms = append(forms, line)
		}
	}
	slices.Sort(forms)
	for _, form := range slices.Compact(forms) {
		if len(form) < fragmentBytes {
			x.short = append(x.short, form)
		}
		for end := fragmentBytes; end <= len(form); end++ {
			x.fragments[form[end-fragmentBytes:end]] = true
		}
	}
}

// escapedForms returns the text as it stands between the quotes of a Go or a JSON string.
func escapedForms(text string) []string {
	asJSON, _ := json.Marshal(text) // Every string has a JSON form.
	forms := []string{strconv.Quote(text), string(asJSON), string(definition.Marshal(text))}
	for i, quoted := range forms {
		forms[i] = quoted[1 : len(quoted)-1]
	}
	return forms
}

func (x secretIndex) scrub(text string) string {
	var clean strings.Builder
	hiddenUntil := -1
	for i := range len(text) {
		if length := x.matchAtStart(text[i:]); length > 0 {
			if i > hiddenUntil {
				clean.WriteString(scrubbed)
			}
			hiddenUntil = max(hiddenUntil, i+length)
		}
		if i >= hiddenUntil {
			clean.WriteByte(text[i])
		}
	}
	return clean.String()
}

func (x secretIndex) matchAtStart(text string) int {
	if len(text) >= fragmentBytes && x.fragments[text[:fragmentBytes]] {
		return fragmentBytes
	}
	longest := 0
	for _, form := range x.short {
		if strings.HasPrefix(text, form) {
			longest = max(longest, len(form))
		}
	}
	return longest
}

// message returns a platform's error or warning, fit to print.
func (s scrubber) message(text string) string {
	return app.Clean(s(text), maxMessageBytes)
}

func (s scrubber) warnings(warnings []app.Warning) []app.Warning {
	var clean []app.Warning
	for _, warning := range warnings {
		warning.Detail = s.message(warning.Detail)
		if !slices.Contains(clean, warning) {
			clean = append(clean, warning)
		}
	}
	return clean
}
