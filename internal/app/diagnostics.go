package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/secrets"
)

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
