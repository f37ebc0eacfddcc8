package tfcli

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/test/cluster"
)

// Result is how a Terraform command ended.
type Result struct {
	// ExitCode is -1 after Kill.
	ExitCode       int
	Stdout, Stderr string
	Duration       time.Duration
	// CPU is the processor time of Terraform and its providers, and ProviderCPU the providers' share, which only Linux tells.
	CPU, ProviderCPU time.Duration
	// PeakMemory is the resident size, in bytes, of the largest among Terraform and its providers.
	PeakMemory int64

	t       cluster.T
	command string
}

func (r Result) String() string {
	return fmt.Sprintf("`%s` exited with %d:\n%s%s", r.command, r.ExitCode, r.Stdout, r.Stderr)
}

// Text is all the output on one line, with single spaces, which undoes Terraform's line wrapping.
func (r Result) Text() string { return unwrap(r.Stdout + "\n" + r.Stderr) }

// Warnings are the warnings printed, each as Text would give it. Terraform folds those with one summary into the first.
func (r Result) Warnings() []string { return diagnostics("Warning: ", r.Stdout, r.Stderr) }

// Errors are the errors printed, each as Text would give it.
func (r Result) Errors() []string { return diagnostics("Error: ", r.Stdout, r.Stderr) }

// Expect fails the test unless the output holds each of the texts, however it is wrapped.
func (r Result) Expect(texts ...string) Result {
	r.t.Helper()
	r.expectIn("output", r.Text(), texts)
	return r
}

// ExpectError is Expect for the errors alone, without the plan that is printed before them.
func (r Result) ExpectError(texts ...string) Result {
	r.t.Helper()
	r.expectIn("errors", strings.Join(r.Errors(), "\n"), texts)
	return r
}

// ExpectWarning is Expect for the warnings alone.
func (r Result) ExpectWarning(texts ...string) Result {
	r.t.Helper()
	r.expectIn("warnings", strings.Join(r.Warnings(), "\n"), texts)
	return r
}

// ExpectNot fails the test if the output holds any of the texts.
func (r Result) ExpectNot(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Text(), unwrap(text)) {
			r.t.Fatalf("unwanted %q in the output: %s", text, r)
		}
	}
	return r
}

// ExpectExit fails the test unless the command ended with the given code.
func (r Result) ExpectExit(code int) Result {
	r.t.Helper()
	if r.ExitCode != code {
		r.t.Fatalf("wanted exit code %d, but %s", code, r)
	}
	return r
}

func (r Result) expectIn(part, content string, texts []string) {
	r.t.Helper()
	if content == "" {
		r.t.Fatalf("no %s: %s", part, r)
	}
	for _, text := range texts {
		if !strings.Contains(content, unwrap(text)) {
			r.t.Fatalf("no %q in the %s: %s", text, part, r)
		}
	}
}

func unwrap(text string) string { return strings.Join(strings.Fields(text), " ") }

var (
	// sectionStart matches where a diagnostic begins, and what Terraform can print after one.
	sectionStart = regexp.MustCompile(`(?m)^(Warning: |Error: |─{10}|(Apply|Destroy) complete!|Outputs:$|\S+: (Creating|Modifying|Destroying)\.\.\.|\d{4}-\d\d-\d\dT\S+ \[[A-Z]+\] )`)
	// overrideWarning is what Terraform says of a provider that was not installed by init.
	overrideWarning = regexp.MustCompile(`(?s)\n?Warning: Provider development overrides are in effect.*?published\s+releases\.\n`)
)

func diagnostics(prefix string, streams ...string) []string {
	var found []string
	for _, stream := range streams {
		starts := append(sectionStart.FindAllStringIndex(stream, -1), []int{len(stream)})
		for i := range len(starts) - 1 {
			if section := stream[starts[i][0]:starts[i+1][0]]; strings.HasPrefix(section, prefix) {
				found = append(found, unwrap(section))
			}
		}
	}
	return found
}

func withoutOverrideWarning(output string) string {
	return overrideWarning.ReplaceAllString(output, "")
}
