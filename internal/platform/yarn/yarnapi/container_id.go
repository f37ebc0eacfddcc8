package yarnapi

import (
	"fmt"
	"regexp"
	"strconv"
)

// ContainerID reads container_[eEPOCH_]CLUSTER_APPLICATION_ATTEMPT_SEQUENCE.
type ContainerID string

var containerID = regexp.MustCompile(`container_(e\d+_)?(\d+_\d+)_(\d+)_(\d+)`)

func (id ContainerID) parts() (epoch, application string, attempt, sequence int) {
	match := containerID.FindStringSubmatch(string(id))
	if match == nil {
		return "", "", 0, 0
	}
	attempt, _ = strconv.Atoi(match[3])
	sequence, _ = strconv.Atoi(match[4])
	return match[1], match[2], attempt, sequence
}

// Attempt is the number of the application attempt that got the container, from 1.
func (id ContainerID) Attempt() int {
	_, _, attempt, _ := id.parts()
	return attempt
}

// AttemptID is that attempt's id.
func (id ContainerID) AttemptID() string {
	_, application, attempt, _ := id.parts()
	return fmt.Sprintf("appattempt_%s_%06d", application, attempt)
}

// AmongFirst reports whether the container is one of the first count that a master got after its own.
func (id ContainerID) AmongFirst(count int, master ContainerID) bool {
	epoch, _, attempt, sequence := id.parts()
	masterEpoch, _, masterAttempt, masterSequence := master.parts()
	return epoch == masterEpoch && attempt == 1 && masterAttempt == 1 && sequence <= masterSequence+count
}
