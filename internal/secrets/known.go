package secrets

import (
	"encoding/base64"
	"regexp"
	"strings"
	"sync"

	"terraform-provider-appdeploy/internal/definition"
)

const (
	// pieceBytes is the shortest part of a long value that is recognized alone: logs are cut and wrapped at any point.
	pieceBytes = 12
	// minSecretBytes keeps a value such as "1" in a Secret from garbling every message.
	minSecretBytes = 4
	// minVariableBytes is the length from which any environment value may have come from a sensitive variable.
	minVariableBytes = 8
	// maxParsedBytes bounds the values that are searched for shorter passwords. Longer ones are keys and archives.
	maxParsedBytes = 16 << 10
)

var (
	urlPassword = regexp.MustCompile(`://[^\s:/@]*:([^\s/"']+)@`)
	// assignedPassword finds --password=x and "token": "x".
	assignedPassword = regexp.MustCompile(`(?i)(?:pass(?:word|wd|phrase)?|pwd|secret|token|api[_-]?key)["']?\s*[:=]\s*["']?([^\s"',;&$(][^\s"',;&]*)`)
	passwordName     = regexp.MustCompile(`(?i)(pass(word|wd|phrase)?|pwd|secret|token|key|credentials?)$`)
)

// MinCopyBytes is the length from which an import looks for copies of a Secret's value. It keeps
// a port number or "true" from being taken for a password wherever it occurs.
const MinCopyBytes = 6

// Known is what an app could know, and so could print. It is gathered only once there is text to redact.
type Known struct {
	gather func(*Known)
	once   sync.Once

	values []value
	// public holds the names that a plan shows anyway.
	public []string
	// delimited holds the strings in which the place of each secret is known.
	delimited map[string]bool
	// unreadable says why some value is not known. inDefinition is true if the platform could quote that value.
	unreadable   string
	inDefinition bool
	logCommand   string
}

// value is one thing to replace with its name.
type value struct {
	name, text string
	// piece is the length from which a part of the text counts. If it is 0, only the whole does, as a word of its own.
	piece int
	// marked is true for a string that holds a secret at an unknown position.
	marked bool
}

// Know returns a Known that calls gather when it is first needed.
func Know(gather func(*Known)) *Known {
	return &Known{gather: gather}
}

// Union returns what any of several apps could know. It passes over nil.
func Union(parts ...*Known) *Known {
	return Know(func(whole *Known) {
		for _, part := range parts {
			if part == nil {
				continue
			}
			part.gathered()
			whole.values, whole.public = append(whole.values, part.values...), append(whole.public, part.public...)
			for text := range part.delimited {
				whole.Delimited(text)
			}
			if whole.LogCommand(part.logCommand); part.inDefinition {
				whole.UnreadableDefinition(part.unreadable)
			} else {
				whole.Unreadable(part.unreadable)
			}
		}
	})
}

func (k *Known) gathered() *Known {
	k.once.Do(func() { k.gather(k) })
	return k
}

// Placeholders adds the values of secrets_wo, or those that the live app holds at their places.
func (k *Known) Placeholders(values Values) {
	for name, text := range values {
		k.add(Placeholder(name), text, 1)
	}
}

// Secret adds a value that the platform stores as a secret.
func (k *Known) Secret(name, text string) {
	k.add(name, text, minSecretBytes)
}

// Variable adds an environment variable.
func (k *Known) Variable(name, text string) {
	if isPasswordName(name) {
		k.add("$"+name, text, minSecretBytes)
	} else {
		k.add("$"+name, text, minVariableBytes)
	}
}

func (k *Known) add(name, text string, minBytes int) {
	// A value that was read from a file often ends in a line break, which the app drops.
	if text = strings.TrimSpace(text); len(text) < minBytes || len(text) < maxParsedBytes && HasPlainPlaceholder(text) {
		return
	}
	k.values = append(k.values, value{name: name, text: text, piece: pieceBytes})
	if len(text) > maxParsedBytes {
		return
	}
	k.addPasswords(name, text)
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= max(minBytes, minSecretBytes) && len(line) < min(pieceBytes, len(text)) {
			k.values = append(k.values, value{name: name, text: line, piece: pieceBytes})
		}
	}
}

// addPasswords adds the passwords inside a URL, a command line or a configuration file, which an app may print alone.
func (k *Known) addPasswords(name, text string) {
	if !strings.ContainsAny(text, ":=") || len(text) > maxParsedBytes {
		return
	}
	for _, pattern := range []*regexp.Regexp{urlPassword, assignedPassword} {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			for _, password := range []string{match[1], decodePercents(wholeView(match[1]), false).text} {
				if len(password) >= minSecretBytes && !strings.Contains(password, placeholderStart) {
					k.values = append(k.values, value{name: name, text: password, piece: pieceBytes})
				}
			}
		}
	}
}

// Definition adds the environment values in an app's definition, and the passwords inside its other strings.
// Every platform, and most custom kinds, name the environment env or environment.
func (k *Known) Definition(tree definition.Node) {
	definition.WalkStrings(tree, func(path definition.Path, text string) {
		if name := variableAt(tree, path); name != "" {
			k.Variable(name, text)
		} else {
			k.addPasswords(passwordMark, text)
		}
	})
}

// variableAt names the variable whose value is at the path: in a mapping, or in a list of names and values.
func variableAt(tree definition.Node, path definition.Path) string {
	fieldFromEnd := func(steps int) string {
		if len(path) < steps {
			return ""
		}
		return path[len(path)-steps].Field
	}
	switch {
	case fieldFromEnd(2) == "env", fieldFromEnd(2) == "environment":
		return fieldFromEnd(1)
	case fieldFromEnd(1) == "value" && (fieldFromEnd(3) == "env" || fieldFromEnd(4) == "environment"):
		item, _ := definition.Get(tree, path[:len(path)-1])
		return definition.At[string](item, "name") + definition.At[string](item, "key")
	}
	return ""
}

// Marked adds a string that holds a write-only secret somewhere. Unless Delimited has the same
// string, every few bytes of it count as the secret.
func (k *Known) Marked(text string) {
	k.values = append(k.values, value{name: "(secret)", text: text, piece: minSecretBytes, marked: true})
}

// MarkedIn calls Marked for the strings at the paths.
func (k *Known) MarkedIn(tree definition.Node, paths Paths) {
	for _, path := range paths {
		k.Marked(StringAt(tree, path))
	}
}

// Delimited notes a string whose secrets have all been added by Placeholders.
func (k *Known) Delimited(text string) {
	if k.delimited == nil {
		k.delimited = map[string]bool{}
	}
	k.delimited[text] = true
}

// Field adds a string that a server may echo as it refuses a definition. It may have come from a sensitive variable.
func (k *Known) Field(path definition.Path, text string) {
	name := "(the value of " + path.String() + ")"
	if len(text) >= minVariableBytes {
		k.values = append(k.values, value{name: name, text: text})
	} else if text != "" {
		k.values = append(k.values, value{name: name, text: `"` + text + `"`}, value{name: name, text: `'` + text + `'`})
	}
}

// Public adds names that every plan shows, so that a variable with the same value does not garble them.
func (k *Known) Public(names ...string) {
	k.public = append(k.public, names...)
}

// Unreadable withholds the app's own words, because something that it knows could not be read.
func (k *Known) Unreadable(why string) {
	if k.unreadable == "" {
		k.unreadable = why
	}
}

// UnreadableDefinition withholds the platform's words too, because they could quote a secret that is not known.
func (k *Known) UnreadableDefinition(why string) {
	k.unreadable, k.inDefinition = why, true
}

// LogCommand says how a person gets the app's own words, such as with kubectl logs.
func (k *Known) LogCommand(command string) {
	if k.logCommand == "" {
		k.logCommand = command
	}
}

// DecodeBase64 returns what a text encodes, or the text itself if it is not base64.
func DecodeBase64(text string) string {
	if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
		return string(plain)
	}
	return text
}
