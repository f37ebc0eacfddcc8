package yarn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/hadoopconf"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
)

// Services deploys Yarnfiles through the Services API.
type Services struct{ *Cluster }

var (
	_ app.Finder    = Services{}
	_ app.Validator = Services{}
)

// Observe looks at a service. Only the lack of a stored Yarnfile means that it is gone: a dead one is still there.
func (s Services) Observe(ctx context.Context, ref app.Ref, query app.Query) (app.Observation, error) {
	m, declared := app.ReadMemo[memo](ref.Memo), ref.Spec.Objects[0]
	known := health.Evidence{Name: declared.Key, Counts: m.Counts, History: s.loadHistory(m.History), Endless: yarnfile.IsEndless(declared.Normal)}
	if known.Counts == nil && !yarnfile.IsStandIn(declared.Normal) {
		known.Counts = yarnfile.Counts(declared.Normal)
	}
	seen, err := s.observe(ctx, query, func(since time.Time) (appView, error) { return s.observeService(ctx, known, since) })
	if errors.Is(err, app.ErrNotFound) {
		return app.Observation{Gone: true}, nil
	}
	if err != nil {
		return app.Observation{}, err
	}

	service := *seen.evidence.Service
	seen.Facts.Known = seen.known(!yarnfile.IsStandIn(declared.Normal))
	observation := app.Observation{Facts: seen.Facts, Warnings: seen.warnings, Superseded: m.superseded(service), Marked: seen.marked()}
	m.History = s.saveHistory(seen, declared, query)
	if application := seen.evidence.Application; application != nil {
		m.Tokens = m.Tokens.WithUser(application.User)
	}
	if !service.IsStub() {
		m.Counts = service.Counts()
		if !m.StaleLinks {
			m.Tokens = m.Tokens.Learn(declared.Normal, service.Quicklinks)
		}
	}
	placed := seen.evidence.Application
	if service.IsStub() || yarnfile.IsStandIn(declared.Normal) {
		placed = nil // Only a master tells which queue its Yarnfile asks for.
	}
	m.Placement.Observe(placed, hadoopconf.Queue(service.Queue))
	if !query.Waiting {
		s.predecessors.Store(appName{isService: true, name: declared.Key}, m.Placement)
		if observation.Live, err = s.readConditions(ctx, &m, seen, ref.Spec); err != nil {
			return app.Observation{}, err
		}
		if observation.Live != nil && m.Placement.MovedTo != "" {
			definition.Put(observation.Live.Objects[0].Normal, "queue", m.Placement.LiveQueue(definition.At[string](declared.Normal, "queue")))
		}
	}
	observation.Endpoints, observation.Memo = yarnfile.Endpoints(m.Tokens.Links(declared.Normal)), app.WriteMemo(m)
	return observation, nil
}

// superseded says how the service is no longer on its way to the version that was written.
func (m memo) superseded(service yarnapi.Service) string {
	switch {
	case m.History.Application != "" && service.ID != "" && service.ID != m.History.Application:
		return "someone else has launched the service again, as " + service.ID
	case service.IsStub() || m.Version == "":
		return ""
	case service.State == yarnapi.ServiceCancelling:
		return "someone else has cancelled the upgrade"
	case service.Upgrading() && service.Version == m.Version:
		return "someone else has begun to upgrade the service"
	case !service.Upgrading() && service.Version != m.Version:
		return fmt.Sprintf("the service is at version %s instead of %s: someone else has changed it, or its master has restarted and dropped the upgrade", service.Version, m.Version)
	}
	return ""
}

// readConditions fills in the memo's Conditions, and returns the live definition if the master shows it.
func (s Services) readConditions(ctx context.Context, m *memo, seen appView, spec app.Spec) (*app.Spec, error) {
	service, application := *seen.evidence.Service, seen.evidence.Application
	m.Upgrading, m.AwaitingDependencies = service.Upgrading(), health.AwaitingDependencies(service)
	m.Unhealthy = !service.IsStub() && (service.State != yarnapi.ServiceStable || !seen.Facts.State().Healthy())
	// A master that has its container is about to answer, as after a failover.
	m.Down = application == nil || application.Ended() || application.State != yarnapi.StateRunning && application.RunningContainers <= 0 && app.Troubled(seen.Facts.Problems)
	if service.IsStub() || m.Down {
		return nil, nil //nolint:nilnil // unreadable, which is no error
	}

	var err error
	m.UpgradesOff, err = s.upgradesOff.Get(ctx, time.Time{}, func(ctx context.Context) (bool, error) { return s.api.UpgradesOff(ctx), ctx.Err() })
	if err != nil {
		return nil, err
	}
	live, err := yarnfile.ReadLive(service.Yarnfile)
	if err != nil {
		return nil, err
	}
	m.Shared = live.Shared
	switch {
	case !m.Upgrading:
		m.setVersion(service.Version)
	case m.Version == service.Version:
		m.Version = ""
	}

	// A master shows a mix of two definitions during an upgrade, and an included service's components as its own.
	object := spec.Objects[0]
	switch {
	case m.Upgrading:
		object.Normal = live.WithLiveCounts(object.Normal)
	case yarnfile.IncludesServices(object.Normal):
		object.Normal = yarnfile.WithPlainSecrets(live.WithLiveOverrides(object.Normal), object.Normal)
	default:
		object.Normal = yarnfile.WithPlainSecrets(live.WithDrift(object.Normal, m.Tokens, m.StaleLinks), object.Normal)
	}
	spec.Objects = []app.Object{object}
	return &spec, nil
}

func (m *memo) setVersion(version string) {
	const maxPastVersions = 20
	m.Version = version
	if !slices.Contains(m.PastVersions, version) {
		m.PastVersions = append(m.PastVersions[max(0, len(m.PastVersions)-maxPastVersions+1):], version)
	}
}

// CheckVacant refuses a name that is taken. A service has no place for a mark of who manages it.
func (s Services) CheckVacant(ctx context.Context, _ app.Ref, keys []string) error {
	_, err := s.readService(ctx, keys[0])
	switch {
	case err == nil:
		return &app.ExistsError{Keys: keys, ID: keys[0]}
	case errors.Is(err, app.ErrNotFound):
		return nil
	}
	return err
}

// Validate checks the secrets, which Normalize does not get, and that YARN would launch a service for which one is stopped.
func (s Services) Validate(ctx context.Context, write app.Write) ([]app.Warning, error) {
	if err := checkServiceWrite(write); err != nil {
		return nil, err
	}
	wanted, m := write.Comparison.To.Objects[0], app.ReadMemo[memo](write.Comparison.Memo)
	placement, stops := m.Placement, write.Change.Replace != "" || write.Comparison.Restart+write.Comparison.Revive != "" && !m.RestartsInPlace(wanted.Normal)
	if write.Create {
		placement, stops = s.predecessorOf(appName{isService: true, name: wanted.Key})
	}
	if !stops {
		return nil, nil
	}
	return s.checkService(ctx, wanted, placement)
}

func checkServiceWrite(write app.Write) error {
	// A restart of a service that is down runs the Yarnfile that YARN has stored, and sends none.
	if (write.Create || write.Change.Replace != "") && yarnfile.IsStandIn(write.Comparison.To.Objects[0].Normal) {
		return app.ErrStandIn
	}
	return yarnfile.CheckSecrets(write.Comparison.To.Objects[0].Source, write.Secrets)
}

// Apply creates a service, or changes it by the cheapest operations.
func (s Services) Apply(ctx context.Context, write app.Write) (app.Receipt, error) {
	if err := checkServiceWrite(write); err != nil {
		return app.Receipt{}, err
	}
	defer s.wrote()
	d := serviceWrite{Services: s, write: write, name: write.Comparison.To.Objects[0].Key, memo: app.ReadMemo[memo](write.Ref.Memo)}
	var err error
	switch {
	case write.Create:
		request, version := yarnfile.CreateBody(write.Comparison.To.Objects[0], write.Secrets)
		err = d.create(ctx, request, version)
	case write.Change.Replace != "":
		err = d.recreate(ctx)
	default:
		err = d.update(ctx)
	}
	receipt := app.Receipt{Memo: app.WriteMemo(d.memo)}
	if d.written {
		receipt.Written = write.Keys
	} else if d.unsure {
		receipt.Unsure = write.Keys
	}
	return receipt, err
}

// serviceWrite holds the state of one Apply.
type serviceWrite struct {
	Services
	write app.Write
	name  string
	memo  memo
	// written is true once YARN has taken a part of the new definition, and unsure while it may have.
	written, unsure bool
}

func (s Services) Delete(ctx context.Context, deletion app.Deletion) error {
	defer s.wrote()
	s.predecessors.Delete(appName{isService: true, name: deletion.Keys[0]})
	return s.destroy(ctx, deletion.Keys[0], deletion.Reason)
}

// destroyTimeout covers the graceful stop of a master, during which YARN refuses to destroy its service.
const destroyTimeout = 30 * time.Second

// destroy kills first if there is a reason to record, since a graceful stop has no place for one.
func (s Services) destroy(ctx context.Context, name, reason string) error {
	if reason != "" {
		live, err := s.liveService(ctx, name)
		if live != nil {
			err = s.kill(ctx, live.ID, reason)
		}
		if err != nil {
			return err
		}
	}
	return poll(ctx, destroyTimeout, "YARN to destroy "+name, func() (bool, error) {
		err := s.api.DestroyService(ctx, name)
		// YARN refuses while the master is still stopping, and reports a failed clean-up of ZooKeeper when all else is gone.
		if yarnapi.IsServerError(err) {
			if _, readErr := s.readService(ctx, name); errors.Is(readErr, app.ErrNotFound) {
				return true, nil
			}
		}
		return true, err
	})
}

// kill returns once the application has ended.
func (c *Cluster) kill(ctx context.Context, id, message string) error {
	err := c.api.Kill(ctx, id, message)
	if err == nil {
		err = poll(ctx, 0, id+" to end", func() (bool, error) {
			application, err := c.api.Application(ctx, id)
			return application.Ended(), err
		})
	}
	if errors.Is(err, app.ErrNotFound) {
		return nil
	}
	return err
}
