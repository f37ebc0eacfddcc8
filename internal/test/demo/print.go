package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

const bold, faint, red, green, cyan = 1, 2, 31, 32, 36

func paint(style int, text string) string {
	if out, err := os.Stdout.Stat(); err != nil || out.Mode()&os.ModeCharDevice == 0 || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", style, text)
}

func heading(title string)    { fmt.Printf("\n%s\n", paint(bold, "━━ "+title+" ━━")) }
func subheading(title string) { fmt.Printf("\n%s\n", paint(bold, title)) }
func command(line string)     { fmt.Println("   " + paint(cyan, "$ "+line)) }
func confirmed(claim string)  { fmt.Println("   " + paint(green, "✓ "+claim)) }

func edited(file, old, replacement string) {
	fmt.Printf("   %s\n     %s\n     %s\n", file, paint(red, "- "+old), paint(green, "+ "+replacement))
}

func quote(output string) {
	for line := range strings.Lines(strings.TrimSpace(output)) {
		fmt.Println("   " + paint(faint, "│ ") + strings.TrimRight(line, "\n"))
	}
}

func linesWith(output, text string) string {
	var kept strings.Builder
	for line := range strings.Lines(output) {
		if strings.Contains(line, text) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// sourceExcerpt matches where Terraform quotes the configuration in a diagnostic.
var sourceExcerpt = regexp.MustCompile(`(?m)^  with .*\n(?: .*\n)+\n`)

func withoutSource(diagnostic string) string { return sourceExcerpt.ReplaceAllString(diagnostic, "") }

func pairs(name string, values map[string]string) string {
	var lines strings.Builder
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(&lines, "%s[%q] = %s\n", name, key, values[key])
	}
	return lines.String()
}
