package health

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// MasterLogFile is where a service's master writes. Seconds after a container's end, only this tells why it ended.
const MasterLogFile = "serviceam-out.txt"

// The messages are those of ComponentInstance, ContainerLaunchService and ClientAMService.
var (
	// recordStart fits Hadoop's usual log4j layouts.
	recordStart  = regexp.MustCompile(`(?m)^\d{2,4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d:\d\d`)
	aboutAnyone  = regexp.MustCompile(`\[COMPINSTANCE (\S+)(?: : (container_\w+))?\]`)
	replaced     = regexp.MustCompile(`(?s)(container_\w+) completed\. Reinsert back to pending list.*? exitStatus=(-?\d+|null), diagnostics=(.*)`)
	notReplaced  = regexp.MustCompile(`(?s) failed without retry, exitStatus=(?:null|.*?Diagnostics: (.*), ExitStatus: (-?\d+))`)
	launchFailed = regexp.MustCompile(`: Failed to launch container\.\n(.*)`)
	newRevision  = regexp.MustCompile(`Upgrading service to version|Cancel service upgrade`)
	masterFault  = regexp.MustCompile(`(?s)^[^\n]* (?:Error starting service master|Error in dispatcher thread)\n(.*)`)
)

// records splits a log at the lines that begin with a time.
func records(log yarnapi.Log) []entry {
	var found []entry
	starts := recordStart.FindAllStringIndex(log.Text, -1)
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
		if match := masterFault.FindStringSubmatch(record.text); match != nil {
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
		if newRevision.MatchString(firstLine) {
			exits = nil
		}
		about := aboutAnyone.FindStringSubmatch(firstLine)
		if about == nil {
			continue
		}
		instance := about[1]
		if match := launchFailed.FindStringSubmatch(record.text); match != nil {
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
	if match := replaced.FindStringSubmatch(record); match != nil {
		// A cancel replaces the containers that it cannot restart. They were of the cancelled revision.
		return yarnapi.ContainerID(match[1]), match[2], match[3], !strings.HasPrefix(match[3], "upgrade failed")
	}
	if match := notReplaced.FindStringSubmatch(record); match != nil {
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
