package health

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lazyregexp"
)

const (
	// maxMessageLines bounds an exception's message, which may go on with a query plan.
	maxMessageLines = 6
	// maxOutputBytes and maxOutputAfterException stay under the limits at which a status cuts a text at any byte.
	maxOutputBytes          = 1400
	maxOutputAfterException = 400
)

var (
	// thrown matches the first line of a Java or Python exception, also behind the words with which Spark reports one.
	thrown = lazyregexp.New(`^(Caused by: |Exception in thread "[^"]*" |.*User class threw exception: )?((?:[\w$]+\.)*[\w$]*(?:Exception|Error|Throwable)(?:\$\w+)?)(:.*)?$`)
	frame  = lazyregexp.New(`^\s+(at \S|\.\.\. \d+ (more|common frames))`)
	// fatal matches the lines that announce an exception as the reason for an end.
	fatal = lazyregexp.New(`\b(ERROR|FATAL|FAILED)\b|^Exception in thread "main"|^Error: |^Traceback \(`)
	// ofShutdown matches what threads throw while their process is ending for another reason.
	ofShutdown  = lazyregexp.New(`\.(Interrupted|InterruptedIO|RejectedExecution|ClosedChannel|ClosedByInterrupt|Cancellation)Exception$`)
	outOfMemory = lazyregexp.New(`exceeding (physical |virtual )?memory limits|beyond the '\w+' memory limit|is running beyond \w+ memory limits|java\.lang\.OutOfMemoryError`)
	noSlots     = lazyregexp.New(`NoResourceAvailableException|InvalidResourceRequestException`)
)

// exception is one stack trace without its frames.
type exception struct {
	// class is that of the root cause. A class name is no secret, so it shows also where the message is withheld.
	class string
	// chain holds each exception with its message, outermost first.
	chain []string
	fatal bool
}

// exceptionIn returns the last exception in a text that was logged as fatal, or else the last one.
func exceptionIn(text string) exception {
	var all []exception
	lines, announced := strings.Split(strings.ReplaceAll(text, "\r", ""), "\n"), false
	for i := 0; i < len(lines); i++ {
		match := thrown().FindStringSubmatch(lines[i])
		if match == nil {
			if strings.HasPrefix(lines[i], "Error: Could not find or load main class") && (i+1 == len(lines) || !thrown().MatchString(lines[i+1])) {
				all = append(all, exception{class: "java.lang.ClassNotFoundException", chain: []string{lines[i]}, fatal: true}) // Java 8 names no cause.
			} else if lines[i] != "" && lines[i][0] != ' ' && lines[i][0] != '\t' {
				announced = fatal().MatchString(lines[i])
			}
			continue
		}
		if match[1] != "Caused by: " || len(all) == 0 || strings.HasPrefix(lines[i-1], "Error: ") {
			all = append(all, exception{fatal: announced || fatal().MatchString(lines[i])})
		}
		// A message goes on until the first frame. With no frame near, the lines that follow are something else.
		next := lines[i+1 : min(len(lines), i+1+maxMessageLines)]
		more := max(0, slices.IndexFunc(next, frame().MatchString))
		if slices.ContainsFunc(next[:more], func(line string) bool { return thrown().MatchString(line) || recordStart().MatchString(line) }) {
			more = 0
		}
		last := &all[len(all)-1]
		if len(last.chain) == 0 && i > 0 && strings.HasPrefix(lines[i-1], "Error: ") {
			// The Java launcher says in a line of its own that it cannot load the main class.
			last.chain = []string{lines[i-1]}
		}
		last.chain = append(last.chain, withoutNoise(strings.Join(append([]string{match[2] + match[3]}, next[:more]...), "\n")))
		last.class, announced, i = match[2], false, i+more
	}
	var best exception
	for _, found := range all {
		if !ofShutdown().MatchString(found.class) && (found.fatal || !best.fatal) {
			best = found
		}
	}
	return best
}

// String puts the root cause first, and the outermost exception after it unless that only repeats the cause.
func (e exception) String() string {
	if len(e.chain) == 0 {
		return ""
	}
	root, outer := e.chain[len(e.chain)-1], e.chain[0]
	if _, message, _ := strings.Cut(root, ":"); len(e.chain) == 1 || message != "" && strings.Contains(outer, message) && !strings.HasPrefix(outer, "Error: ") {
		return root
	}
	return root + "\nIt caused: " + outer
}

// before returns the exception, and then the last lines of an output that do not repeat it.
func (e exception) before(output string) string {
	if len(e.chain) == 0 {
		return lastLines(output, maxOutputBytes)
	}
	said := strings.Join(e.chain, "\n")
	_, message, _ := strings.Cut(e.chain[len(e.chain)-1], ": ")
	message, _, _ = strings.Cut(message, "\n")
	others := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool {
		return thrown().MatchString(line) || strings.Contains(said, line) || message != "" && strings.Contains(line, message)
	})
	return strings.TrimSpace(e.String() + "\n" + lastLines(strings.Join(others, "\n"), maxOutputAfterException))
}

// lastLines returns the whole lines at the end of a text that fit in a limit, and at least one.
func lastLines(text string, limit int) string {
	for len(text) > limit {
		_, rest, found := strings.Cut(text, "\n")
		if !found {
			break
		}
		text = rest
	}
	return text
}

// causeIn reads a cause from what an engine says of a failure.
func causeIn(text string) app.Cause {
	switch {
	case outOfMemory().MatchString(text):
		return app.CauseOutOfMemory
	case noSlots().MatchString(text):
		return app.CauseUnschedulable
	}
	return app.CauseError
}
