package marathonstandin

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// script is what a task will do.
type script struct {
	startTime, warmUp, stopTime time.Duration
	neverStarts, neverHealthy   bool
	launchFailure               string
	end                         ending
}

// ending is how a running task ends by itself. An empty state means that it does not.
type ending struct {
	after          time.Duration
	state, message string
}

const (
	hostPlaceholder = "{host}"
	crashTime       = 250 * time.Millisecond
)

var exitCommand = regexp.MustCompile(`\bexit (\d+)`)

// readScript finds the scripted words in an instance's definition, or in its service's script if there is one.
func readScript(svc *service, i *instance) script {
	a := i.app
	var image string
	if d := a.docker(); d != nil {
		image = d.Image
	}
	words := svc.script
	if words == "" {
		words = a.Cmd + " " + strings.Join(a.Args, " ") + " " + image
		for _, d := range a.Fetch {
			words += " " + d.URI
		}
	}
	has := func(word string) bool { return strings.Contains(words, word) }

	s := script{
		startTime: 50 * time.Millisecond, warmUp: 100 * time.Millisecond, stopTime: stopTime,
		neverStarts: has("never-starts"), neverHealthy: has("never-healthy"),
	}
	if has("slow-start") {
		s.startTime, s.warmUp = slowTime, 1500*time.Millisecond
	}
	if has("slow-stop") {
		s.stopTime = slowTime
	}
	switch exit := exitCommand.FindStringSubmatch(words); {
	case has("no-such-image"):
		s.launchFailure = fmt.Sprintf("Failed to launch container: Failed to run 'docker -H unix:///var/run/docker.sock pull %s': "+
			"exited with status 1; stderr='Error response from daemon: manifest unknown\n'", image)
	case has("no-such-file"):
		s.launchFailure = fmt.Sprintf("Failed to launch container: Failed to fetch all URIs for container '%s': exited with status 1", newUUID())
	case has("eat-memory"):
		limit := int(a.Mem) + 32 // Mesos adds the executor's share
		s.end = ending{crashTime, taskFailed, fmt.Sprintf(
			"Memory limit exceeded: Requested: %[1]dMB Maximum Used: %[1]dMB\n\nMEMORY STATISTICS: \ncache 0\nrss %d\n", limit, limit<<20)}
	case has("loses-agent"):
		s.end = ending{after: time.Second, state: taskUnreachable}
	case has("agent-removed"):
		s.end = ending{time.Second, taskLost, "Agent " + hostPlaceholder + " removed: health check timed out"}
	case has("one-survives") && i != svc.instances[0]:
		s.end = ending{crashTime, taskFailed, "Command exited with status 1"}
	case exit != nil && exit[1] == "0":
		s.end = ending{after: crashTime, state: taskFinished}
	case exit != nil:
		s.end = ending{crashTime, taskFailed, "Command exited with status " + exit[1]}
	}
	if s.end.after == crashTime {
		s.warmUp = time.Hour // it dies before any check has run
	}
	return s
}
