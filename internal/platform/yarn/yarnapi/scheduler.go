package yarnapi

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/httpapi"
)

// Size is that of a container. Zero is unknown.
type Size struct {
	// Memory is in megabytes.
	Memory, VCores int64
}

// Queue is a queue of the CapacityScheduler. Releases before 3.4 leave out some of the fields.
type Queue struct {
	QueueName, State string
	// Type is "capacityScheduler" at the root, and "capacitySchedulerLeafQueueInfo" in a leaf.
	Type string
	// MaximumAllocation bounds one container, and MaxEffectiveCapacity all of them, at the cluster's present size.
	MaximumAllocation, MaxEffectiveCapacity Size

	AutoCreateChildQueueEnabled bool
	AutoCreationEligibility     string
	QueueACLs                   struct {
		QueueACL oneOrMany[struct{ AccessType, AccessControlList string }]
	}
	Queues struct{ Queue oneOrMany[Queue] }
}

// IsLeaf reports whether the queue takes applications.
func (q Queue) IsLeaf() bool { return q.Type == "capacitySchedulerLeafQueueInfo" }

// CreatesChildren reports whether a submission can make a queue below this one.
func (q Queue) CreatesChildren() bool {
	return q.AutoCreateChildQueueEnabled || q.AutoCreationEligibility != "" && q.AutoCreationEligibility != "off"
}

// MayAdmit is false if the queue's own ACLs are known to leave a user out. YARN's REST API does not tell a user's groups.
func (q Queue) MayAdmit(user string) bool {
	for _, acl := range q.QueueACLs.QueueACL {
		users, groups, _ := strings.Cut(acl.AccessControlList, " ")
		listed := users == "*" || strings.TrimSpace(groups) != "" || slices.Contains(strings.Split(users, ","), user)
		if listed && (acl.AccessType == "SUBMIT_APP" || acl.AccessType == "ADMINISTER_QUEUE") {
			return true
		}
	}
	return len(q.QueueACLs.QueueACL) == 0
}

// RootQueue returns the tree of queues. It has no children under any other scheduler than the CapacityScheduler.
func (c *Client) RootQueue(ctx context.Context) (Queue, error) {
	var answer struct {
		Scheduler struct{ SchedulerInfo Queue }
	}
	if _, err := call(ctx, c.cluster, httpapi.Request{Path: []string{"scheduler"}}, nil, &answer); err != nil {
		return Queue{}, err
	}
	root := answer.Scheduler.SchedulerInfo
	if root.Type != "capacityScheduler" {
		root = Queue{}
	}
	if root.MaximumAllocation == (Size{}) {
		root.MaximumAllocation = Size{c.Number(ctx, "yarn.scheduler.maximum-allocation-mb"), c.Number(ctx, "yarn.scheduler.maximum-allocation-vcores")}
	}
	return root, nil
}

// Number returns a property of the ResourceManager's configuration, or 0 if that is unset or out of reach.
func (c *Client) Number(ctx context.Context, name string) int64 {
	text, _ := c.property(ctx, name)
	number, _ := strconv.ParseInt(text, 10, 64)
	return number
}

// EnforcesQueueACLs is true only if the queues' ACLs are known to have the last word, which a plugin such as Ranger's takes from them.
func (c *Client) EnforcesQueueACLs(ctx context.Context) bool {
	on, _ := c.switchedOn(ctx, "yarn.acl.enable")
	authorizer, _ := c.property(ctx, "yarn.authorization-provider")
	return on && (authorizer == "" || strings.HasSuffix(authorizer, ".ConfiguredYarnAuthorizer"))
}

// Move puts a live application into another queue. Its containers keep running.
func (c *Client) Move(ctx context.Context, id, queue string) error {
	request := httpapi.Request{Method: http.MethodPut, Path: []string{"apps", id, "queue"}, Repeatable: true}
	_, err := call(ctx, c.cluster, request, map[string]string{"queue": queue}, nil)
	return err
}
