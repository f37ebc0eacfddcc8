package app

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"terraform-provider-appdeploy/internal/secrets"
)

// MaxTextBytes bounds each text in a status.
const MaxTextBytes = 4096

const ellipsis = "..."

// terminalCodes matches colour, cursor and title sequences, which mean nothing without their escape.
var terminalCodes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))`)

// Clean makes a platform's or an app's words safe to print: valid UTF-8, no
// control codes but newline, and no more than the first limit bytes.
func Clean(text string, limit int) string {
	text = printable(text)
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// CleanTail is Clean for a log, whose end matters most.
func CleanTail(text string, limit int) string {
	text = printable(text)
	if len(text) <= limit {
		return text
	}
	start := len(text) - limit + len(ellipsis)
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return ellipsis + text[start:]
}

func printable(text string) string {
	if strings.Contains(text, "\x1b") {
		text = terminalCodes.ReplaceAllString(text, "")
	}
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == '\n':
			return r
		case r == '\t':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, strings.ToValidUTF8(text, "\ufffd")))
}

// redactMaster and the functions below redact before they shorten, so that no cut hides a secret from the redactor.
func redactMaster(m Master, redactor secrets.Redactor) MasterOf[string] {
	attributes := make(map[string]string, len(m.Attributes))
	for name, value := range m.Attributes {
		attributes[name] = Clean(value, MaxTextBytes)
	}
	return MasterOf[string]{
		State: cmp.Or(m.State, MasterUnknown), PlatformState: m.PlatformState, ID: m.ID, Host: m.Host,
		Diagnostics: Clean(redactor.Redact(m.Diagnostics), MaxTextBytes), Attributes: attributes,
	}
}

func redactFailure(f *Failure, redactor secrets.Redactor) *FailureOf[string] {
	if f == nil {
		return nil
	}
	return &FailureOf[string]{
		Instance: f.Instance, Host: f.Host, Time: f.Time, Cause: f.Cause, Reason: Clean(f.Reason, MaxTextBytes),
		Message: Clean(redactor.Redact(f.Message), MaxTextBytes), Containers: redactContainers(f.Containers, redactor),
	}
}

// RedactInstance returns the instance with its texts safe to print.
func RedactInstance(i Instance, redactor secrets.Redactor) InstanceOf[string] {
	return InstanceOf[string]{
		ID: i.ID, Component: i.Component, State: i.State, Host: i.Host, Address: i.Address, Ports: i.Ports, Current: i.Current,
		Cause: i.Cause, Reason: Clean(i.Reason, MaxTextBytes),
		Message: Clean(redactor.Redact(i.Message), MaxTextBytes), Containers: redactContainers(i.Containers, redactor),
	}
}

func redactContainers(containers []Container, redactor secrets.Redactor) []ContainerOf[string] {
	var redacted []ContainerOf[string]
	for _, c := range containers {
		redacted = append(redacted, ContainerOf[string]{
			Name: c.Name, Cause: c.Cause, Reason: Clean(c.Reason, MaxTextBytes), ExitCode: c.ExitCode, Restarts: c.Restarts,
			Message: CleanTail(redactor.Redact(c.Message), MaxTextBytes),
		})
	}
	return redacted
}
