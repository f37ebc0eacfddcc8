package helm

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"terraform-provider-appdeploy/internal/secrets"
)

// A plan renders a chart with a stand-in for each secret: a generated value, a looked-up Secret, or one of secrets_wo.
// It then renders once more with other stand-ins. Each string that differs gets placeholders, so the definition is
// the same in every run and holds no secret. Only an apply renders with the real values, to fill them.

const (
	standInPrefix = "zq"
	// minStandIn is enough letters that no chart has them by chance.
	minStandIn = 16
	maxStandIn = 4096
)

var (
	base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{16,}={0,2}`)
	quotedRun = regexp.MustCompile(`"` + base64Run.String() + `"`)
)

// standIn is what a text stands for.
type standIn struct {
	text string
	// call identifies the call of a template function, and field the part of its result, for a certificate.
	call, field string
	// inputs is a hash of what the value must follow, such as a certificate's names. It is empty for a plain random value.
	inputs string
	// given is the name in secrets_wo, if the value comes from there.
	given string
}

// standIns holds those of one rendering, by their first letters.
type standIns map[string]standIn

// issue returns lower-case letters, which need no quoting and survive the function lower.
func (s standIns) issue(entry standIn, seed string, length int) string {
	entry.text = standInPrefix + spell(seed, "abcdefghijklmnopqrstuvwxyz", min(max(length, minStandIn), maxStandIn)-len(standInPrefix))
	s[entry.text[:minStandIn]] = entry
	return entry.text
}

// spell returns characters of an alphabet that depend on the seed alone.
func spell(seed, alphabet string, length int) string {
	var text []byte
	for block := sha256.Sum256([]byte(seed)); len(text) < length; block = sha256.Sum256(block[:]) {
		for _, number := range block {
			text = append(text, alphabet[int(number)%len(alphabet)])
		}
	}
	return string(text[:max(length, 0)])
}

// replace swaps each stand-in in a text, also inside base64.
func (s standIns) replace(text string, with func(standIn) string) string {
	if len(s) == 0 {
		return text
	}
	text = base64Run.ReplaceAllStringFunc(text, func(run string) string {
		if decoded, err := base64.StdEncoding.DecodeString(run); err == nil {
			if replaced := s.replace(string(decoded), with); replaced != string(decoded) {
				return base64.StdEncoding.EncodeToString([]byte(replaced))
			}
		}
		return run
	})
	var result strings.Builder
	for {
		at := strings.Index(text, standInPrefix)
		if at < 0 || len(text)-at < minStandIn {
			return result.String() + text
		}
		if entry, known := s[text[at:at+minStandIn]]; known && strings.HasPrefix(text[at:], entry.text) {
			result.WriteString(text[:at] + with(entry))
			text = text[at+len(entry.text):]
		} else {
			result.WriteString(text[:at+1])
			text = text[at+1:]
		}
	}
}

// canonical returns a text that is the same whichever stand-ins it was made with. It drops the quotes around
// one, since charts such as Grafana's quote a password that they draw and not one that they look up.
func (s standIns) canonical(text string) string {
	if len(s) == 0 {
		return text
	}
	byInputs := func(entry standIn) string { return "<" + entry.inputs + ">" }
	return s.replace(quotedRun.ReplaceAllStringFunc(text, func(quoted string) string {
		if s.replace(quoted, byInputs) == quoted {
			return quoted
		}
		return strings.Trim(quoted, `"`)
	}), byInputs)
}

// template puts placeholders in the place of a text's stand-ins, and returns what each name stands for.
// A name comes from the place, and so stays when a chart draws its values in another order.
func (s standIns) template(place, text string) (string, map[string]standIn) {
	named := map[string]standIn{}
	return s.replace(text, func(entry standIn) string {
		name := entry.given
		// Inside a longer text, the chart may escape a value of secrets_wo. Only its own rendering can tell how.
		if name == "" || text != entry.text {
			name, entry.given = generatedName(fmt.Sprint(place, len(named)), entry.inputs), ""
		}
		named[name] = entry
		return secrets.Placeholder(name)
	}), named
}

// generatedName changes with the inputs, which is how a plan shows that the value will.
func generatedName(place, inputs string) string {
	return strings.TrimSuffix(secrets.GeneratedPrefix+shortHash(place)+"."+inputs, ".")
}

// inputsOf reverses generatedName.
func inputsOf(name string) string {
	if rest, generated := strings.CutPrefix(name, secrets.GeneratedPrefix); generated {
		_, inputs, _ := strings.Cut(rest, ".")
		return inputs
	}
	return ""
}

func shortHash(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:8])
}
