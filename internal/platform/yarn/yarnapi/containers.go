package yarnapi

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/lazyregexp"
)

// ContainerID reads container_[eEPOCH_]CLUSTER_APPLICATION_ATTEMPT_SEQUENCE.
type ContainerID string

var containerID = lazyregexp.New(`container_(e\d+_)?(\d+_\d+)_(\d+)_(\d+)`)

func (id ContainerID) parts() (epoch, application string, attempt, sequence int) {
	match := containerID().FindStringSubmatch(string(id))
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

// nodeTimeout is short: many clusters keep their NodeManagers behind a firewall that drops packets.
const nodeTimeout = 4 * time.Second

// NodeContainer is a container as its NodeManager sees it. No other API shows that a process was relaunched in place.
type NodeContainer struct {
	ID          ContainerID
	State       string
	ExitCode    int
	Diagnostics string
}

// NodeContainers returns all containers of the NodeManager at a base URL, by id.
func (c *Client) NodeContainers(ctx context.Context, node string) (map[ContainerID]NodeContainer, error) {
	response, err := c.nodes.DoAt(ctx, node, httpapi.Request{Path: []string{"ws", "v1", "node", "containers"}, Timeout: nodeTimeout})
	if err != nil {
		return nil, err
	}
	var answer struct {
		Containers struct{ Container oneOrMany[NodeContainer] }
	}
	if err := decode(response, &answer); err != nil {
		return nil, err
	}
	containers := make(map[ContainerID]NodeContainer, len(answer.Containers.Container))
	for _, container := range answer.Containers.Container {
		containers[container.ID] = container
	}
	return containers, nil
}

// Log is the end of one of a container's log files.
type Log struct {
	Text string
	// Modified is in the node's time zone, which the times inside logs and diagnostics do not name.
	Modified time.Time
}

var logHeader = lazyregexp.New(`(?s)\nLogLastModifiedTime:([^\n]*)\n.*?LogContents:\n`)

// LogTail returns the last bytes of a container's log file. It works for a while after the container's end.
func (c *Client) LogTail(ctx context.Context, node string, container ContainerID, file string, size int) (Log, error) {
	response, err := c.nodes.DoAt(ctx, node, httpapi.Request{
		Path:  []string{"ws", "v1", "node", "containers", string(container), "logs", file},
		Query: url.Values{"size": {strconv.Itoa(-size)}},
		Text:  true, Timeout: nodeTimeout, MaxBytes: int64(4*size + 1<<16),
	})
	if err != nil {
		return Log{}, err
	}
	if !response.OK() {
		return Log{}, parseRefusal(response)
	}
	body := string(response.Body)
	header := logHeader().FindStringSubmatchIndex(body)
	if header == nil {
		return Log{}, fmt.Errorf("%s of %s %w", file, container, app.ErrNotFound)
	}
	text, _, _ := strings.Cut(body[header[1]:], "End of LogType:"+file)
	modified, _ := time.Parse(time.RubyDate, body[header[2]:header[3]])
	return Log{Text: text, Modified: modified}, nil
}

// logName finds the files in a NodeManager's list, whose nesting differs between Hadoop's versions.
var logName = lazyregexp.New(`"fileName"\s*:\s*"([^"\\/]+)"`)

// LogNames lists a container's log files. It works for a while after the container's end.
func (c *Client) LogNames(ctx context.Context, node string, container ContainerID) ([]string, error) {
	response, err := c.nodes.DoAt(ctx, node, httpapi.Request{Path: []string{"ws", "v1", "node", "containers", string(container), "logs"}, Timeout: nodeTimeout})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, match := range logName().FindAllSubmatch(response.Body, -1) {
		names = append(names, string(match[1]))
	}
	return names, decode(response, nil)
}
