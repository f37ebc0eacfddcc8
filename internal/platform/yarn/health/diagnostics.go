package health

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// A NodeManager builds a container's diagnostics by appending entries, each after a time in its own zone.
var entryStamp = lazyregexp.New(`\[(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\.\d{3}\]`)

// The beginnings of entries, from ContainerImpl and ContainerLaunch.
const (
	entryUpgrade = "Container will be Re-initialized"
	entryRerun   = "Diagnostic message from attempt"
	entryLaunch  = "Exception from container-launch"
	entryExit    = "Container exited with a non-zero exit code"
)

var (
	// noise matches the lines that say nothing of why a process ended. A process tree would repeat the command.
	noise = lazyregexp.New(`warning: setlocale: |^Last \d+ bytes of \S+ :|^Dump of the process-tree|^\s*\|- |^\s+at \S+\(|^\s+\.\.\. \d+ more$|` +
		`^Container id: |^Exit code: |^Container killed on request|^For more detailed output, |^\. Failing the application|` +
		`^` + entryLaunch + `|^` + entryRerun + `|^` + entryUpgrade)
	// scriptPrefix is how the shell begins its own complaints.
	scriptPrefix = lazyregexp.New(`^\S*/launch_container\.sh: line \d+: `)
	// schedulerStamp begins the scheduler's note on a queued application, and changes as the note is renewed.
	schedulerStamp = lazyregexp.New(`^\[\w{3} \w{3} \d\d \d\d:\d\d:\d\d \S+ \d{4}\] `)
)

type entry struct {
	stamp, text string
}

// entries splits diagnostics, and drops what came before the latest upgrade. Only the first may lack a stamp.
func entries(diagnostics string) []entry {
	var found []entry
	stamp, start := "", 0
	for _, at := range entryStamp().FindAllStringSubmatchIndex(diagnostics, -1) {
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

// lastExitMessage returns what the NodeManager said of the latest end of a process, and what that process wrote last.
func lastExitMessage(all []entry) (words, output string) {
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
			output = withoutNoise(withoutCutLines(written))
		}
		if text = withoutNoise(text); text != "" && !slices.Contains(said, text) {
			said = append(said, text)
		}
	}
	return strings.Join(said, "\n"), output
}

// tailHeader comes before the end of each file that a NodeManager quotes.
var tailHeader = lazyregexp.New(`(?m)^Last (\d+) bytes of \S+ :\n`)

// withoutCutLines drops the first line of each file of which only the end is quoted, since that begins at any byte.
func withoutCutLines(written string) string {
	headers := tailHeader().FindAllStringSubmatch(written, -1)
	files := tailHeader().Split(written, -1)
	for i, header := range headers {
		// YARN trims the diagnostics that it passes on, so a full tail may be a few bytes short.
		size, _ := strconv.Atoi(header[1])
		if _, rest, _ := strings.Cut(files[i+1], "\n"); len(files[i+1]) >= size-4 && strings.TrimSpace(rest) != "" {
			files[i+1] = rest
		}
	}
	return strings.Join(files, "")
}

func withoutNoise(text string) string {
	var kept []string
	for line := range strings.SplitSeq(text, "\n") {
		// Frames are dropped from the NodeManager's stack traces and the app's alike: the end of a log is short.
		if strings.TrimSpace(line) != "" && !noise().MatchString(line) {
			kept = append(kept, scriptPrefix().ReplaceAllString(strings.TrimRight(line, " \r"), ""))
		}
	}
	return strings.Join(kept, "\n")
}

// applicationWords splits the ResourceManager's diagnostics into YARN's words and what the master wrote.
func applicationWords(diagnostics string) (words, output string) {
	headline, container, failed := strings.Cut(diagnostics, "Failing this attempt.Diagnostics:")
	if !failed {
		return strings.TrimSpace(schedulerStamp().ReplaceAllString(diagnostics, "")), ""
	}
	words, output = lastExitMessage(entries(strings.TrimSpace(container)))
	return strings.TrimSpace(strings.TrimSpace(headline) + "\n" + words), output
}

// MasterLogFile is where a service's master writes. Seconds after a container's end, only this tells why it ended.
const MasterLogFile = "serviceam-out.txt"

// The messages are those of ComponentInstance, ContainerLaunchService and ClientAMService.
var (
	// recordStart fits Hadoop's usual log4j layouts.
	recordStart    = lazyregexp.New(`(?m)^\d{2,4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d:\d\d`)
	instancePrefix = lazyregexp.New(`\[COMPINSTANCE (\S+)(?: : (container_\w+))?\]`)
	replaced       = lazyregexp.New(`(?s)(container_\w+) completed\. Reinsert back to pending list.*? exitStatus=(-?\d+|null), diagnostics=(.*)`)
	notReplaced    = lazyregexp.New(`(?s) failed without retry, exitStatus=(?:null|.*?Diagnostics: (.*), ExitStatus: (-?\d+))`)
	launchFailed   = lazyregexp.New(`: Failed to launch container\.\n(.*)`)
	newRevision    = lazyregexp.New(`Upgrading service to version|Cancel service upgrade`)
	masterFault    = lazyregexp.New(`(?s)^[^\n]* (?:Error starting service master|Error in dispatcher thread)\n(.*)`)
)

// records splits a log at the lines that begin with a time.
func records(log yarnapi.Log) []entry {
	var found []entry
	starts := recordStart().FindAllStringIndex(log.Text, -1)
	for i, start := range starts {
		end := len(log.Text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		found = append(found, entry{stamp: log.Text[start[0]:start[1]], text: log.Text[start[0]:end]})
	}
	return found
}

// faultInLog returns the exception that ended a master. The ResourceManager is told only its exit code.
func faultInLog(log yarnapi.Log) string {
	for _, record := range records(log) {
		if match := masterFault().FindStringSubmatch(record.text); match != nil {
			exception, _, _ := strings.Cut(match[1], "\n\tat ")
			return withoutNoise(exception)
		}
	}
	return ""
}

// exitsInLog returns the failures of the current revision's containers, oldest first.
func exitsInLog(log yarnapi.Log) []Exit {
	var exits []Exit
	launchErrors := map[string]string{}
	for _, record := range records(log) {
		firstLine, _, _ := strings.Cut(record.text, "\n")
		if newRevision().MatchString(firstLine) {
			exits = nil
		}
		about := instancePrefix().FindStringSubmatch(firstLine)
		if about == nil {
			continue
		}
		instance := about[1]
		if match := launchFailed().FindStringSubmatch(record.text); match != nil {
			launchErrors[instance] = match[1]
		}
		id, status, diagnostics, found := exitInRecord(record.text, about[2])
		if !found {
			continue
		}
		code, err := strconv.Atoi(status)
		if err != nil {
			code, diagnostics = codeNone, strings.TrimSpace(diagnostics+"\n"+launchErrors[instance])
		}
		exit := newExit(id, instance, code, diagnostics, zoneOf(log.Modified))
		if exit.Time.IsZero() {
			exit.Time = record.time(zoneOf(log.Modified))
		}
		exits = append(exits, exit)
	}
	return exits
}

func exitInRecord(record, container string) (id yarnapi.ContainerID, status, diagnostics string, found bool) {
	if match := replaced().FindStringSubmatch(record); match != nil {
		// A cancel replaces the containers that it cannot restart. They were of the cancelled revision.
		return yarnapi.ContainerID(match[1]), match[2], match[3], !strings.HasPrefix(match[3], "upgrade failed")
	}
	if match := notReplaced().FindStringSubmatch(record); match != nil {
		return yarnapi.ContainerID(container), match[2], match[1], true
	}
	return "", "", "", false
}

func zoneOf(moment time.Time) *time.Location {
	if moment.IsZero() {
		return nil
	}
	return moment.Location()
}
