package app

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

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
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis // The cut may split a character.
}

// CleanTail is Clean for a log, whose end matters most.
func CleanTail(text string, limit int) string {
	text = printable(text)
	if len(text) <= limit {
		return text
	}
	return ellipsis + strings.ToValidUTF8(text[len(text)-limit+len(ellipsis):], "")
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

// Bounds that keep a status the same size for three instances and three thousand.
const (
	maxProblemsShown   = 4
	maxComponentsShown = 5
	maxDetailBytes     = 1000
	maxOutputBytes     = 1500
)

func diagnose(facts Facts, status Status, ranked []Problem, redactor secrets.Redactor) string {
	lines := []string{headline(status)}
	add := func(line string) {
		if line != "" && !slices.ContainsFunc(lines, func(said string) bool { return strings.Contains(said, line) }) {
			lines = append(lines, line)
		}
	}
	for _, problem := range ranked[:min(len(ranked), maxProblemsShown)] {
		add(problem.Summary)
		add(Clean(redactor.Redact(problem.Detail), maxDetailBytes))
		add(CleanTail(redactor.Redact(problem.Output), maxOutputBytes))
	}
	if hidden := len(ranked) - maxProblemsShown; hidden > 0 {
		add(fmt.Sprintf("%d more problems are not shown.", hidden))
	}
	for _, note := range facts.Notes {
		add(Clean(redactor.Redact(note), maxDetailBytes))
	}
	if facts.Phase == PhaseActive {
		lagging := laggingComponents(facts)
		for _, line := range lagging[:min(len(lagging), maxComponentsShown)] {
			add(line)
		}
	}
	if facts.Master.State != MasterRunning {
		add(Clean(status.Master.Diagnostics, maxDetailBytes))
	}
	if !Troubled(ranked) && len(facts.Notes) == 0 {
		return Clean(strings.Join(lines, "\n"), MaxTextBytes)
	}
	// The way to the app's own words must survive the cut.
	omission := Clean(redactor.Omission(), maxDetailBytes)
	return strings.TrimSpace(Clean(strings.Join(lines, "\n"), MaxTextBytes-len(omission)-1) + "\n" + omission)
}

func headline(status Status) string {
	if status.State == StateUndeployed {
		return "The app does not exist."
	}
	verdict := string(status.State)
	if status.Cause != "" {
		verdict += " (" + string(status.Cause) + ")"
	}
	return verdict + ": " + counts(status.Ready, status.Expected, status.Outdated) + "."
}

func counts(ready int, expected *int, outdated int) string {
	text := fmt.Sprintf("%d instances ready", ready)
	if expected != nil {
		text = fmt.Sprintf("%d of %d instances ready", ready, *expected)
	}
	if outdated > 0 {
		text += fmt.Sprintf(", %d outdated", outdated)
	}
	return text
}

func laggingComponents(facts Facts) []string {
	var lines []string
	for _, component := range facts.Components {
		state := component.State()
		if state.Healthy() {
			continue
		}
		why := cmp.Or(component.Stale, component.Progressing)
		line := component.Key + " is " + string(state)
		if !component.Auxiliary {
			line += ": " + counts(component.Ready, component.Expected, component.Outdated)
		}
		switch {
		case why != "":
			lines = append(lines, line+"; "+why)
		case len(facts.Components) > 1 || component.Auxiliary:
			lines = append(lines, line)
		}
	}
	return lines
}

// Redacted returns the warning with its Quote at the end of its Detail, and no known secret in either.
func (w Warning) Redacted(redactor secrets.Redactor) Warning {
	quote := redactor.Redact(w.Quote)
	if quote == "" && !w.Quote.Empty() {
		quote = redactor.Omission()
	}
	w.Detail, w.Quote = strings.TrimSpace(redactor.Message(w.Detail)+" "+quote), secrets.Text{}
	return w
}
