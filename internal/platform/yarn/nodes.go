package yarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

const (
	masterLogBytes = 256 << 10
	// launchLogFile is written anew at the start of each run of a container.
	launchLogFile = "prelaunch.out"
	// maxLaunchReads bounds the requests for a large service in a crash loop. A few instances are enough to find the cause.
	maxLaunchReads = 32
	// nodeRetryAfter is how long a NodeManager that failed to answer is left alone, so that a firewall costs one timeout.
	nodeRetryAfter = 15 * time.Second
)

type nodeFailure struct {
	until time.Time
	err   error
}

// nodeReader asks the NodeManagers about one application. A NodeManager that does not answer gives a warning, never an error.
type nodeReader struct {
	cluster  *Cluster
	evidence *health.Evidence
	since    time.Time
	// nodeOf maps a container to its NodeManager's base URL.
	nodeOf map[yarnapi.ContainerID]string

	mutex    sync.Mutex
	failures map[string]error
}

func newNodeReader(cluster *Cluster, evidence *health.Evidence, since time.Time) *nodeReader {
	evidence.Reports, evidence.Launches = map[yarnapi.ContainerID]*yarnapi.NodeContainer{}, map[yarnapi.ContainerID]time.Time{}
	return &nodeReader{cluster: cluster, evidence: evidence, since: since, nodeOf: map[yarnapi.ContainerID]string{}, failures: map[string]error{}}
}

// readService reads what a service's status needs.
func (v *nodeReader) readService(ctx context.Context) {
	evidence := v.evidence
	if evidence.Application.State == yarnapi.StateRunning || evidence.NeedsMasterLog() {
		evidence.Application = new(v.cluster.api.LocateMaster(ctx, *evidence.Application))
	}
	master, masterNode := evidence.Application.Master()
	if !evidence.Application.Ended() {
		v.cluster.learnNode(masterNode)
		v.readReports(ctx)
	}

	ids := evidence.NeedLaunchTime()
	inParallel(ids[:min(len(ids), maxLaunchReads)], func(id yarnapi.ContainerID) {
		if log, err := v.cluster.api.LogTail(ctx, v.nodeOf[id], id, launchLogFile, 1); err == nil && !log.Modified.IsZero() {
			v.mutex.Lock()
			defer v.mutex.Unlock()
			evidence.Launches[id] = log.Modified
		}
	})
	if evidence.NeedsMasterLog() && masterNode != "" {
		v.ask(masterNode, func() (err error) {
			evidence.MasterLog, err = v.cluster.api.LogTail(ctx, masterNode, master, health.MasterLogFile, masterLogBytes)
			return unlessLogIsGone(err)
		})
	}
	if evidence.NeedsMasterOutput() {
		v.readMasterOutput(ctx)
	}
}

// unlessLogIsGone drops the error for a log that has been cleared away, or is not written yet. That says nothing about its NodeManager.
func unlessLogIsGone(err error) error {
	if _, answered := errors.AsType[*yarnapi.Refusal](err); answered || errors.Is(err, app.ErrNotFound) {
		return nil
	}
	if unreachable, ok := errors.AsType[*httpapi.UnreachableError](err); ok && unreachable.Failures[0].Response != nil {
		return nil
	}
	return err
}

// readWorkers reads the containers of an application that is no service.
func (v *nodeReader) readWorkers(ctx context.Context) {
	placements, err := v.cluster.api.Placements(ctx, *v.evidence.Application)
	if err != nil {
		v.failures["the list of its containers"] = err
	}
	v.evidence.Placements = placements
	v.place(placements)
	v.askNodes(ctx, v.since)
	// A list from earlier in the run may be older than a container.
	if slices.ContainsFunc(placements, func(placement yarnapi.Placement) bool {
		report, asked := v.evidence.Reports[placement.ContainerID]
		return asked && report == nil
	}) && time.Since(v.since) > time.Second {
		v.askNodes(ctx, time.Now())
	}
}

// readReports first tries the NodeManagers that this run knows by their hosts, which spares a request for each app.
func (v *nodeReader) readReports(ctx context.Context) {
	v.place(v.evidence.Placements)
	containers := v.evidence.Containers()
	for _, container := range containers {
		if node, known := v.cluster.nodesByHost.Load(container.Host); known {
			v.nodeOf[container.ID], _ = node.(string)
		}
	}
	v.askNodes(ctx, v.since)

	unaccounted := func(container yarnapi.Container) bool {
		report, asked := v.evidence.Reports[container.ID]
		return !health.HasEnded(container) && (v.nodeOf[container.ID] == "" || asked && report == nil)
	}
	if !slices.ContainsFunc(containers, unaccounted) {
		return
	}
	placements, err := v.cluster.api.Placements(ctx, *v.evidence.Application)
	if err != nil || len(placements) == 0 {
		v.failures["the list of its containers"] = cmp.Or(err, errors.New("the ResourceManager does not show it to this user"))
		maps.DeleteFunc(v.evidence.Reports, func(_ yarnapi.ContainerID, report *yarnapi.NodeContainer) bool { return report == nil })
		return
	}
	v.place(placements)
	v.askNodes(ctx, time.Now())
}

func (v *nodeReader) place(placements []yarnapi.Placement) {
	for _, placement := range placements {
		v.nodeOf[placement.ContainerID] = placement.NodeHTTPAddress
		v.cluster.learnNode(placement.NodeHTTPAddress)
	}
}

func (c *Cluster) learnNode(node string) {
	if parsed, err := url.Parse(node); err == nil && parsed.Hostname() != "" {
		c.nodesByHost.Store(parsed.Hostname(), node)
	}
}

func (v *nodeReader) askNodes(ctx context.Context, since time.Time) {
	byNode := map[string][]yarnapi.ContainerID{}
	for id, node := range v.nodeOf {
		byNode[node] = append(byNode[node], id)
	}
	inParallel(slices.Collect(maps.Keys(byNode)), func(node string) {
		v.ask(node, func() error {
			containers, err := v.cluster.nodes.For(node).Get(ctx, since, func(ctx context.Context) (map[yarnapi.ContainerID]yarnapi.NodeContainer, error) {
				return v.cluster.api.NodeContainers(ctx, node)
			})
			v.mutex.Lock()
			defer v.mutex.Unlock()
			if master, _ := v.evidence.Application.Master(); v.evidence.HasEngine() {
				// The ResourceManager drops a container as it ends. Its NodeManager shows the exit a little longer.
				for id, report := range containers {
					if id.AttemptID() == master.AttemptID() {
						v.evidence.Reports[id] = &report
					}
				}
			}
			for _, id := range byNode[node] {
				delete(v.evidence.Reports, id)
				if report, found := containers[id]; found {
					v.evidence.Reports[id] = &report
				} else if err == nil {
					v.evidence.Reports[id] = nil
				}
			}
			return err
		})
	})
}

// ask sends a request to a NodeManager unless that has just failed to answer, and notes a failure.
func (v *nodeReader) ask(node string, request func() error) {
	stored, _ := v.cluster.failedNodes.Load(node)
	silent, _ := stored.(nodeFailure)
	if time.Now().After(silent.until) {
		began := time.Now()
		if silent.err = request(); silent.err != nil && time.Since(began) > time.Second {
			v.cluster.failedNodes.Store(node, nodeFailure{until: time.Now().Add(nodeRetryAfter), err: silent.err})
		}
	}
	if silent.err != nil {
		v.mutex.Lock()
		defer v.mutex.Unlock()
		v.failures["the NodeManager at "+node] = silent.err
	}
}

func (v *nodeReader) warnings() []app.Warning {
	if len(v.failures) == 0 {
		return nil
	}
	first := slices.Min(slices.Collect(maps.Keys(v.failures)))
	detail := fmt.Sprintf("Could not read %s: %v.", first, v.failures[first])
	if others := len(v.failures) - 1; others > 0 {
		detail += fmt.Sprintf(" The same goes for %d more.", others)
	}
	return []app.Warning{{
		Summary: "NodeManagers of " + v.evidence.Name + " are out of reach",
		Detail: detail + "\n\nOnly a NodeManager knows a container's exit code and last output, and that its process keeps crashing. " +
			"The status rests on the ResourceManager and the master, to which a crash loop looks stable.",
	}}
}

func inParallel[T any](items []T, do func(T)) {
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for _, item := range items {
		group.Go(func() error {
			do(item)
			return nil
		})
	}
	_ = group.Wait()
}
