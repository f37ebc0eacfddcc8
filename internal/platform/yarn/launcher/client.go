package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// Client implements app.Client for one engine.
type Client struct {
	Engine  Engine
	Cluster *yarn.Cluster
	// Storage connects at first use, so that a configuration without these resources needs no HDFS.
	Storage func() (Storage, error)

	// submitted maps the id of each application that this run has submitted to the state that its predecessor left.
	submitted sync.Map
}

var (
	_ app.Validator = (*Client)(nil)
	_ app.Finisher  = (*Client)(nil)
)

type memo struct {
	// Application is the latest that is known to have the definition that was last written.
	Application string `json:"application,omitempty"`
	// Successor is a later one with another definition. History is about this one if there is one.
	Successor string         `json:"successor,omitempty"`
	History   health.History `json:"history,omitzero"`
	// Interrupted is true if an apply has stopped the app, and has not started it again.
	Interrupted bool `json:"interrupted,omitempty"`
	// Batch is true for a job that is waited for to its end, or has completed. A rollback does not run it again.
	Batch bool `json:"batch,omitempty"`
	// HealthyFiles are the files of the last release that a refresh saw healthy.
	HealthyFiles []File `json:"healthy_files,omitempty"`
}

// MemoFormat is that of a Spark or Flink app's memo.
var MemoFormat = app.MemoFormatOf[memo](1)

func (c *Client) Address() string { return c.Cluster.Address() }

func (c *Client) openStore(name string) (Store, error) {
	storage, err := c.Storage()
	return Store{Storage: storage, API: c.Cluster.API(), Dir: storage.stagingDir + "/" + c.Engine.Name() + "/" + name}, err
}

// submissions lists the user's applications of this name and engine, with the one that counts last: a live one, or else the latest.
func (c *Client) submissions(ctx context.Context, name string) ([]yarnapi.Application, error) {
	api := c.Cluster.API()
	found, err := api.Applications(ctx, yarnapi.ApplicationFilter{User: api.User(), Name: name})
	found = slices.DeleteFunc(found, func(a yarnapi.Application) bool { return a.ApplicationType != c.Engine.ApplicationType() })
	slices.SortFunc(found, func(a, b yarnapi.Application) int {
		if a.Ended() && !b.Ended() {
			return -1
		} else if b.Ended() && !a.Ended() {
			return 1
		}
		return cmp.Or(cmp.Compare(a.StartedTime, b.StartedTime), cmp.Compare(a.ID, b.ID))
	})
	return found, err
}

// situation is what the ResourceManager and HDFS say of an app.
type situation struct {
	store Store
	all   []yarnapi.Application
	saved record
}

func (c *Client) situation(ctx context.Context, name string) (s situation, err error) {
	if s.all, err = c.submissions(ctx, name); err != nil {
		return s, err
	}
	if s.store, err = c.openStore(name); err == nil {
		s.saved, err = s.store.read(ctx)
	}
	return s, err
}

func (s situation) find(id string) (yarnapi.Application, bool) {
	index := slices.IndexFunc(s.all, func(a yarnapi.Application) bool { return a.ID == id })
	if index < 0 {
		return yarnapi.Application{ID: id}, false
	}
	return s.all[index], true
}

func (s situation) live() []yarnapi.Application {
	return slices.DeleteFunc(slices.Clone(s.all), yarnapi.Application.Ended)
}

// current returns the application that counts. It has only an id if the ResourceManager does not know it, and none if there never was one.
func (s situation) current() yarnapi.Application {
	recorded, known := s.find(s.saved.Application)
	if len(s.all) == 0 || known && !recorded.Ended() || !known && recorded.ID != "" && len(s.live()) == 0 {
		return recorded
	}
	return s.all[len(s.all)-1]
}

// unsubmitted reports whether the record's application never reached the ResourceManager.
func (s situation) unsubmitted() bool {
	_, known := s.find(s.saved.Application)
	return s.saved.Step == stepSubmitting && !known
}

// Observe never finds an app gone: the ResourceManager forgets ended applications, and a job must not run again for that.
func (c *Client) Observe(ctx context.Context, ref app.Ref, query app.Query) (app.Observation, error) {
	m, declared := app.ReadMemo[memo](ref.Memo), ref.Spec.Objects[0]
	_, stateful := c.Engine.(Stateful)
	observe := func(id string) (yarn.Observed, error) {
		return c.Cluster.ObserveApplication(ctx, yarn.Submitted{ID: id, Declared: declared, History: m.History, Endless: stateful && !ref.UntilCompleted, UntilCompleted: ref.UntilCompleted}, query)
	}
	var seen yarn.Observed
	var err error
	if m.Application != "" && m.Successor == "" {
		if seen, err = observe(m.Application); err != nil {
			return app.Observation{}, err
		}
	}
	// While the known application runs, it has no successor: an apply stops it first.
	m.Interrupted = false
	if m.Application == "" || m.Successor != "" || !query.Waiting && (seen.Application == nil || seen.Application.Ended()) {
		s, err := c.situation(ctx, declared.Key)
		if err != nil {
			return app.Observation{}, err
		}
		id := cmp.Or(s.current().ID, m.Application)
		if id == "" {
			return app.Observation{Gone: true}, nil
		}
		if id != m.Application || m.Successor != "" {
			if id != m.Successor {
				m.History = health.History{}
			}
			if seen, err = observe(id); err != nil {
				return app.Observation{}, err
			}
		}
		c.follow(s, id, declared, &m, &seen.Observation)
		if m.Successor = id; id == m.Application {
			m.Successor = ""
		}
	}
	// An update takes a healthy component that it does not change for proven, and each application has a master of its own.
	for i, component := range seen.Facts.Components {
		if component.Auxiliary {
			seen.Facts.Components[i].Key += " of " + seen.Facts.Master.ID
		}
	}
	m.History, m.Batch = seen.History, m.Batch || seen.Facts.Phase == app.PhaseCompleted
	if seen.Live != nil {
		declared = seen.Live.Objects[0]
	}
	if !query.Waiting && seen.Facts.State().Healthy() {
		m.HealthyFiles = jobOf(declared.Normal).ownFiles()
	}
	seen.Memo, seen.WorkPending = app.WriteMemo(m), m.Interrupted
	return seen.Observation, nil
}

// follow takes in what another apply has done to the app, perhaps one that was killed.
func (c *Client) follow(s situation, id string, declared app.Object, m *memo, seen *app.Observation) {
	if id != s.saved.Application {
		// Another tool has submitted it, so its definition is unknown.
		m.Application = id
		return
	}
	m.Interrupted = len(s.live()) == 0 && (s.unsubmitted() || s.saved.Step == stepStopping)
	running := s.saved.Job.tree()
	seen.Live = &app.Spec{Objects: []app.Object{{Key: declared.Key, Normal: running}}}
	if len(secrets.NamesIn(running)) > 0 {
		seen.Facts.Known = secrets.Know(func(known *secrets.Known) {
			known.UnreadableDefinition("the platform does not show the values of secrets_wo that the app was given")
		})
	}
	if definition.Equal(running, declared.Normal) {
		m.Application = id
	}
}

// CheckVacant refuses a name under which an application of the engine runs, as it does after a create was killed.
func (c *Client) CheckVacant(ctx context.Context, _ app.Ref, keys []string) error {
	all, err := c.submissions(ctx, keys[0])
	if len(situation{all: all}.live()) > 0 {
		return &app.ExistsError{Keys: keys, ID: keys[0]}
	}
	return err
}

// Validate looks at the engine's jars. They may be put there by the same apply, so their absence is only a warning.
func (c *Client) Validate(ctx context.Context, write app.Write) ([]app.Warning, error) {
	normal := write.Comparison.To.Objects[0].Normal
	run := Run{Job: jobOf(write.Secrets.Fill(normal))}
	if run.Runtime == standInFile {
		return nil, app.ErrStandIn
	}
	var err error
	if run.Store, err = c.openStore(run.Name); err == nil {
		err = run.findRuntime(ctx)
	}
	if err != nil {
		return []app.Warning{{Summary: "The apply will fail unless the engine's jars can be read", Detail: err.Error()}}, nil //nolint:nilerr // reported as the warning
	}
	return c.check(ctx, run, !write.Create)
}

// Finish removes the files of earlier releases, once no rollback can need them.
func (c *Client) Finish(ctx context.Context, ref app.Ref, succeeded bool) (app.Memo, error) {
	if !succeeded {
		return nil, nil
	}
	s, err := c.situation(ctx, ref.ID)
	if err != nil {
		return nil, err
	}
	m, files := app.ReadMemo[memo](ref.Memo), jobOf(ref.Spec.Objects[0].Normal).ownFiles()
	m.Batch, m.HealthyFiles = ref.UntilCompleted, files
	return app.WriteMemo(m), s.store.prune(ctx, slices.Concat(files, s.saved.Job.ownFiles()), s.saved.Application)
}

// Import reads an app by its name. The definition of one that another tool has submitted cannot be read.
func (c *Client) Import(ctx context.Context, name string) (app.Imported, error) {
	if !isValidName(name) {
		return app.Imported{}, errors.New("the id must be the application's name")
	}
	s, err := c.situation(ctx, name)
	if err != nil {
		return app.Imported{}, err
	}
	current := s.current()
	imported := app.Imported{ID: name, Memo: app.WriteMemo(memo{Application: current.ID})}
	job := s.saved.Job
	switch current.ID {
	case "":
		return app.Imported{}, fmt.Errorf("an application of type %s, named %s, of user %s %w", c.Engine.ApplicationType(), name, c.Cluster.API().User(), app.ErrNotFound)
	case s.saved.Application:
	default:
		job, imported.Unreadable = standIn(name, current.Queue), true
		imported.Warnings = []app.Warning{{
			Summary: "The definition of " + name + " cannot be read",
			Detail: "Another tool has submitted it, and YARN does not show how. The imported definition is only a stand-in. " +
				"The first one that you configure is taken for what runs, and restarts nothing.",
		}}
	}
	imported.Definition = string(definition.Marshal(job.tree()))
	return imported, nil
}
