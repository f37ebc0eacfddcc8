package yarn

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/queues"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
)

// successor is an application for which a running one is to be stopped.
type successor struct {
	name    string
	request queues.Request
	// placement is that of the predecessor.
	placement queues.Placement
	// dryRun has the Services API look for the files. It is nil if there are none.
	dryRun []byte
}

// appName tells a service from a job of the same name.
type appName struct {
	isService bool
	name      string
}

// predecessorOf returns the placement of the app that a create replaces. Terraform plans the second half of a replace
// as a new resource, and only the refresh before it shows that there is a first.
func (c *Cluster) predecessorOf(name appName) (queues.Placement, bool) {
	stored, found := c.predecessors.Load(name)
	placement, _ := stored.(queues.Placement)
	return placement, found
}

// checkSuccessor refuses what YARN would refuse, or would accept and never start. What cannot be known is a warning.
func (c *Cluster) checkSuccessor(ctx context.Context, next successor) ([]app.Warning, error) {
	var warnings []app.Warning
	warn := func(summary string, err error) {
		if err != nil {
			warnings = append(warnings, app.Warning{Summary: summary, Detail: err.Error()})
		}
	}
	request, named := next.request, next.request.Queue != ""
	var known bool
	request.User = c.api.User()
	request.Queue, known = next.placement.Target(request.Queue)

	root, err := c.api.RootQueue(ctx)
	warn("The queue of "+next.name+" could not be checked", err)
	fault := request.CheckCluster(root)
	if fault == nil {
		fault = request.CheckQueue(root, func() bool { return c.api.EnforcesQueueACLs(ctx) })
		// Placement rules, which the REST API does not show, choose the queue of an application that names none.
		if !named && !known {
			warn("YARN will refuse "+next.name+", unless a placement rule gives it another queue", fault)
			fault = nil
		}
	}
	if next.dryRun != nil && c.servicesOn(ctx) {
		missing, err := c.findMissingFiles(ctx, next.dryRun)
		warn("The files of "+next.name+" could not be checked", err)
		fault = errors.Join(fault, missing)
	}
	if fault != nil {
		return warnings, fmt.Errorf("nothing is stopped for %s, because YARN would not start it:\n- %s", next.name, strings.ReplaceAll(fault.Error(), "\n", "\n- "))
	}
	warn("YARN may find no room for "+next.name, request.CheckRoom(root))
	return warnings, nil
}

// findMissingFiles sends a Yarnfile that yarnfile.DryRun has made, and returns what YARN finds wrong with it.
func (c *Cluster) findMissingFiles(ctx context.Context, dryRun []byte) (fault, err error) {
	err = c.api.CreateService(ctx, dryRun)
	refusal, _ := errors.AsType[*yarnapi.Refusal](err)
	switch {
	case yarnapi.RefusedWith(err, yarnfile.DryRunComponent):
		return nil, nil
	// YARN answers 500 to a missing src_file, and also when its file system is down.
	case yarnapi.RefusedWith(err, "does not exist", "doesn't exist") && refusal.Status != http.StatusNotFound:
		return fmt.Errorf("%s. If this apply is to upload it, apply that first, with -target", strings.TrimSuffix(refusal.Message, ".")), nil
	// The Services API reads the default file system only, and takes no folder for a file, as a NodeManager does.
	case yarnapi.RefusedWith(err, "Wrong FS", "is a directory"):
		return nil, nil
	}
	return nil, err
}

// checkService is checkSuccessor for a Yarnfile.
func (s Services) checkService(ctx context.Context, service app.Object, placement queues.Placement) ([]app.Warning, error) {
	if yarnfile.IsStandIn(service.Normal) {
		return nil, nil
	}
	request := yarnfile.Request(service, func() int64 { return s.api.Number(ctx, yarnfile.MasterMemoryProperty) })
	return s.checkSuccessor(ctx, successor{name: service.Key, request: request, placement: placement, dryRun: yarnfile.DryRun(service.Source)})
}

// moveBack returns an application that someone has moved to its declared queue.
func (c *Cluster) moveBack(ctx context.Context, placement queues.Placement, wanted app.Object) error {
	queue, _ := placement.Target(definition.At[string](wanted.Source, "queue"))
	if err := c.api.Move(ctx, placement.Application, queue); err != nil {
		return fmt.Errorf("moving %s back to queue %s: %w", placement.Application, queue, err)
	}
	return nil
}
