package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// table is a Markdown table. In the guide it stands between the comments "bench: NAME" and "end".
type table struct{ name, text string }

func tables(results []result) []table {
	peers := "| Work | Provider | Time | Range (runs) | Against ours | Provider's CPU | Requests | Memory |\n|---|---|--:|--:|--:|--:|--:|--:|\n"
	growth := "| Work | Time (runs) | Floor | Provider's CPU | Requests | Memory | Growth of time | of CPU | of requests |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|\n"
	for _, r := range results {
		if _, compared := r.find(peer); compared {
			peers += r.peerRows()
		}
		if small, scaled := r.find(tenth); scaled {
			growth += r.growthRow(small)
		}
	}
	return []table{{"peers", peers}, {"growth", growth}}
}

func (r result) find(wanted role) (entry, bool) {
	if i := slices.IndexFunc(r.entries, func(e entry) bool { return e.role == wanted }); i >= 0 {
		return r.entries[i], true
	}
	return entry{}, false
}

func (r result) peerRows() (rows string) {
	title := r.title
	for _, e := range r.entries {
		if e.role != tenth {
			rows += row(title, e.name, seconds(e.seconds()), e.spread(), factor(e.seconds(), r.entries[0].seconds()),
				seconds(e.providerCPU()), grouped(e.requests()), grouped(e.mebibytes())+" MiB")
			title = ""
		}
	}
	return rows
}

func (r result) growthRow(small entry) string {
	e := r.entries[0]
	least, _ := r.find(floor)
	return row(r.title, fmt.Sprintf("%s (%d)", seconds(e.seconds()), len(e.samples)), seconds(least.seconds()), seconds(e.providerCPU()),
		grouped(e.requests()), grouped(e.mebibytes())+" MiB",
		factor(e.seconds(), small.seconds()), factor(e.providerCPU(), small.providerCPU()), factor(float64(e.requests()), float64(small.requests())))
}

// progress has every contender's figures, for whoever watches the run.
func (r result) progress() string {
	text := r.title + "\n"
	for _, e := range r.entries {
		text += fmt.Sprintf("  %-36s %8.3f s  %-17s CPU %7.3f s %6d requests %5d MiB\n", e.name, e.seconds(), e.spread(), e.providerCPU(), e.requests(), e.mebibytes())
	}
	return text
}

func (e entry) spread() string {
	if len(e.samples) == 1 {
		return "(1)"
	}
	byTime := func(a, b sample) int { return cmp.Compare(a.took, b.took) }
	return fmt.Sprintf("%.2f–%.2f (%d)", slices.MinFunc(e.samples, byTime).took.Seconds(), slices.MaxFunc(e.samples, byTime).took.Seconds(), len(e.samples))
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func seconds(figure float64) string { return fmt.Sprintf("%.2f s", figure) }

// factor has a second decimal where a few percent matter.
func factor(figure, base float64) string {
	if base == 0 {
		return ""
	}
	decimals := 1
	if figure < 2*base {
		decimals = 2
	}
	return strconv.FormatFloat(figure/base, 'f', decimals, 64) + "×"
}

func grouped(number int) string { return message.NewPrinter(language.English).Sprint(number) }

// withTables replaces what stands between each table's comments.
func withTables(guide string, tables []table) (string, error) {
	const end = "<!-- end -->"
	for _, t := range tables {
		start := "<!-- bench: " + t.name + " -->"
		before, rest, started := strings.Cut(guide, start)
		_, after, ended := strings.Cut(rest, end)
		if !started || !ended {
			return "", fmt.Errorf("the guide lacks %s, or the %s after it", start, end)
		}
		guide = before + start + "\n\n" + t.text + "\n" + end + after
	}
	return guide, nil
}

func writeGuide(path string, tables []table) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	guide, err := withTables(string(old), tables)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return os.WriteFile(path, []byte(guide), 0o644)
}
