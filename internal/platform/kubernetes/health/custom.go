package health

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health/custom"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// reactionTimeout is how long a wait gives a controller to answer a write, where nothing shows that it has seen it.
// Some kinds have a status that nothing ever writes, and many a change leaves the status as it is.
const reactionTimeout = 10 * time.Second

// customObject is an object of a custom kind, and its verdict so far.
type customObject struct {
	verdict
	object  *kubeapi.Object
	tree    definition.Object
	meta    metav1.ObjectMeta
	reading custom.Reading
}

// judgeCustom takes the controller's word, and lets the pods that the object owns confirm or correct it.
func (l *look) judgeCustom(ctx context.Context, object *kubeapi.Object) (verdict, error) {
	tree, err := kubeapi.Decode[definition.Object](object)
	if err != nil {
		return verdict{}, err
	}
	head, err := kubeapi.Decode[metav1.PartialObjectMetadata](object)
	if err != nil {
		return verdict{}, err
	}
	c := &customObject{object: object, tree: tree, meta: head.ObjectMeta, reading: l.rules.Read(object.Kind+"."+object.Group, tree)}
	c.Key, c.RunsToEnd, c.Operated = object.String(), c.reading.RunsToEnd, true
	c.Stale = l.whyStale(c)

	// A refresh spends no request on an object that no controller has ever reported on.
	if object.Namespaced && !c.reading.OwnsNoPods && (tree["status"] != nil || l.query.Waiting || l.thorough) {
		if err := l.addOwned(ctx, c); err != nil {
			return verdict{}, err
		}
	}
	c.addCounts()
	c.addControllersWord(l.query.Waiting)
	if c.Auxiliary = c.Expected == nil && c.Phase == app.PhaseActive && !c.RunsToEnd; !c.Auxiliary {
		c.master = c.describeMaster()
	}
	if c.Stale == "" && c.reading.State > custom.Completed && !c.reading.Words.Empty() {
		c.sources = append(c.sources, l.learnCustomConfigs(ctx, c)...)
	}
	return c.verdict, nil
}

// whyStale says why the status is not yet about the object's present spec, or returns "".
func (l *look) whyStale(c *customObject) string {
	switch seen := c.reading.ObservedGeneration; {
	case c.reading.State == custom.Stopped && definition.At[bool](c.tree, c.reading.StopField...):
		return "" // A controller need not look at a suspended object.
	case seen != nil && *seen < c.meta.Generation:
		return fmt.Sprintf("its controller has not yet seen generation %d", c.meta.Generation)
	case seen != nil || !l.query.Waiting:
		return ""
	case c.tree["status"] == nil && !l.api.HasStatus(c.object.Resource), c.tree["status"] != nil && c.meta.Generation <= 1:
		return ""
	}
	// Managed fields keep whole seconds, so a status that has changed since the wait's first look counts too.
	written, answered := c.writeTimes()
	first := l.memory.firstSeen(rolloutID{c.meta.UID, written.String()}, crc32.ChecksumIEEE(fmt.Append(nil, c.tree["status"])))
	// The wait's own clock bounds this too, since the server's may be ahead.
	if answered.After(written) || first.changed || max(l.now.Sub(written), l.now.Sub(first.at)) >= reactionTimeout {
		return ""
	}
	return "its controller has not reported on it since it was written"
}

// writeTimes returns when the provider last wrote the object, and when someone last wrote its status.
func (c *customObject) writeTimes() (written, answered time.Time) {
	written = c.meta.CreationTimestamp.Time
	for _, entry := range c.meta.ManagedFields {
		switch {
		case entry.Time == nil:
		case strings.HasPrefix(entry.Manager, manifest.FieldManager) && entry.Time.After(written):
			written = entry.Time.Time
		case entry.Time.After(answered) && owns(entry, "status"):
			answered = entry.Time.Time
		}
	}
	return written, answered
}

// addCounts prefers the controller's counts, which know the instances that are yet to be made. It calls a crash loop
// ready during each run, so no more count as ready than the pods show.
func (c *customObject) addCounts() {
	switch reading := c.reading; {
	case reading.Expected == nil || reading.ReadyCount == nil:
	case c.Expected == nil:
		c.Expected, c.Ready = reading.Expected, *reading.ReadyCount
		c.Serving = max(c.Serving, c.Ready)
	default:
		c.Expected, c.Ready = reading.Expected, min(c.Ready, *reading.ReadyCount)
	}
}

func (c *customObject) addControllersWord(waiting bool) {
	reading := c.reading
	if c.Stale != "" {
		return
	}
	switch reading.State {
	case custom.Silent, custom.Ready:
	case custom.Completed:
		c.Phase, c.Expected, c.Serving = app.PhaseCompleted, cmp.Or(reading.Expected, new(1)), 0
		c.Ready = *c.Expected
	case custom.Stopped:
		// A wait accepts a stop only if the definition asks for it: otherwise the apply would be green with nothing rolled out.
		c.stopDeclared = reading.StopField != nil && setBy(c.meta, manifest.FieldManager, reading.StopField...)
		if c.Progressing = "it is paused or suspended"; c.stopDeclared || !waiting {
			c.Phase, c.Problems, c.Expected = app.PhaseStopped, nil, cmp.Or(c.Expected, new(0))
		}
	case custom.InProgress:
		c.Progressing = cmp.Or(c.Progressing, "its controller does not call it ready")
		c.Problems = append(c.Problems, app.Problem{Severity: app.Transient, Summary: "it is not ready, by " + reading.Sign, Detail: reading.Words})
	case custom.Blocked, custom.Failed:
		problem := app.Problem{Severity: app.Blocked, Cause: reading.Cause, Summary: "its controller reports a failure, by " + reading.Sign, Detail: reading.Words}
		if reading.State == custom.Failed {
			problem.Severity, problem.Summary = app.Final, "it has failed, by "+reading.Sign
			if c.RunsToEnd {
				c.Phase = app.PhaseFailed
			}
		}
		// The pods know better: a missing image says more than the deadline that it led to.
		if app.Troubled(c.Problems) {
			slices.SortStableFunc(c.Problems, func(a, b app.Problem) int { return compareProblems(b, a) })
			problem.Cause, problem.ScalingUp = c.Problems[0].Cause, c.Problems[0].ScalingUp && reading.State == custom.Blocked
			c.Problems[0].Severity = max(c.Problems[0].Severity, problem.Severity)
		}
		c.Problems = append(c.Problems, problem)
	}
}

// describeMaster gives the leading instance where the kind has one, and otherwise the controller.
func (c *customObject) describeMaster() app.Master {
	master := app.Master{State: app.MasterRunning, PlatformState: c.reading.Phase, ID: c.Key, Attributes: map[string]string{}}
	if seen := c.reading.ObservedGeneration; seen != nil {
		master.Attributes["generation"], master.Attributes["observed_generation"] = strconv.FormatInt(c.meta.Generation, 10), strconv.FormatInt(*seen, 10)
	}
	if c.reading.Master != "" {
		master.Attributes["instance"] = c.reading.Master
		if i := slices.IndexFunc(c.pods, func(pod *corev1.Pod) bool { return pod.Name == c.reading.Master }); i >= 0 {
			master.Host = c.pods[i].Spec.NodeName
		}
	}
	switch {
	case c.Stale != "":
		master.State, master.PlatformState = app.MasterStarting, "NotObserved"
	case c.Phase == app.PhaseCompleted:
		master.State = app.MasterFinished
	case c.reading.State == custom.Failed && c.Serving == 0:
		master.State = app.MasterFailed
	}
	if c.Stale == "" && c.reading.State > custom.Completed {
		master.Diagnostics = c.reading.Words
	}
	return master
}
