package health

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// A NodeManager builds a container's diagnostics by appending entries, each after a time in its own zone.
var entryStamp = regexp.MustCompile(`\[(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\.\d{3}\]`)

// The beginnings of entries, from ContainerImpl and ContainerLaunch.
const (
	entryUpgrade = "Container will be Re-initialized"
	entryRerun   = "Diagnostic message from attempt"
	entryLaunch  = "Exception from container-launch"
	entryExit    = "Container exited with a non-zero exit code"
)

var (
	// noise matches the lines that say nothing of why a process ended. A process tree would repeat the command.
	noise = regexp.MustCompile(`warning: setlocale: |^Last \d+ bytes of \S+ :|^Dump of the process-tree|^\s*\|- |^\s+at \S+\(|` +
		`^Container id: |^Exit code: |^Container killed on request|^For more detailed output, |^\. Failing the application|` +
		`^` + entryLaunch + `|^` + entryRerun + `|^` + entryUpgrade)
	// scriptPrefix is how the shell begins its own complaints.
	scriptPrefix = regexp.MustCompile(`^\S*/launch_container\.sh: line \d+: `)
	// schedulerStamp begins the scheduler's note on a queued application, and changes as the note is renewed.
	schedulerStamp = regexp.MustCompile(`^\[\w{3} \w{3} \d\d \d\d:\d\d:\d\d \S+ \d{4}\] `)
)

type entry struct {
	stamp, text string
}

// entries splits diagnostics, and drops what came before the latest upgrade. Only the first may lack a stamp.
func entries(diagnostics string) []entry {
	var found []entry
	stamp, start := "", 0
	for _, at := range entryStamp.FindAllStringSubmatchIndex(diagnostics, -1) {
		// An app's own log lines may begin with such a time too, but set it apart from their text.
		if rest := diagnostics[at[1]:]; strings.HasPrefix(rest, " ") || strings.HasPrefix(rest, "[") {
			continue
		}
		found = append(found, entry{stamp, diagnostics[start:at[0]]})
		stamp, start = diagnostics[at[2]:at[3]], at[1]
	}
	found = append(found, entry{stamp, diagnostics[start:]})
	for i, e := range slices.Backward(found) {
		if strings.HasPrefix(e.text, entryUpgrade) {
			return found[i:]
		}
	}
	return found
}

// time is zero where the zone is unknown.
func (e entry) time(zone *time.Location) time.Time {
	if zone == nil {
		return time.Time{}
	}
	parsed, _ := time.ParseInLocation(time.DateTime, e.stamp, zone)
	return parsed.UTC()
}

// reruns returns the entries that each stand for one failed run, which the NodeManager followed with another.
func reruns(all []entry) []entry {
	return slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return !strings.HasPrefix(e.text, entryRerun) })
}

// lastWords returns what the NodeManager said of the latest end of a process, and what that process wrote last.
func lastWords(all []entry) (words, output string) {
	for i, e := range slices.Backward(all) {
		if strings.HasPrefix(e.text, entryLaunch) {
			all = all[i:]
			break
		}
	}
	var said []string
	for _, e := range all {
		text := e.text
		if strings.HasPrefix(text, entryExit) {
			var written string
			text, written, _ = strings.Cut(text, "\n")
			text, _, _ = strings.Cut(text, " Error file")
			output = withoutNoise(written)
		}
		if text = withoutNoise(text); text != "" && !slices.Contains(said, text) {
			said = append(said, text)
		}
	}
	return strings.Join(said, "\n"), output
}

func withoutNoise(text string) string {
	var kept []string
	for line := range strings.SplitSeq(text, "\n") {
		// Frames are dropped from the NodeManager's stack traces and the app's alike: the end of a log is short.
		if strings.TrimSpace(line) != "" && !noise.MatchString(line) {
			kept = append(kept, scriptPrefix.ReplaceAllString(strings.TrimRight(line, " \r"), ""))
		}
	}
	return strings.Join(kept, "\n")
}

// applicationWords splits the ResourceManager's diagnostics into YARN's words and what the master wrote.
func applicationWords(diagnostics string) (words, output string) {
	headline, container, failed := strings.Cut(diagnostics, "Failing this attempt.Diagnostics:")
	if !failed {
		return strings.TrimSpace(schedulerStamp.ReplaceAllString(diagnostics, "")), ""
	}
	words, output = lastWords(entries(strings.TrimSpace(container)))
	return strings.TrimSpace(strings.TrimSpace(headline) + "\n" + words), output
}
