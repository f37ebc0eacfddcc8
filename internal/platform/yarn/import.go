package yarn

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/submission"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
	"terraform-provider-appdeploy/internal/rollout"
)

// Import reads a service by its name. The Yarnfile of one that does not run cannot be read.
func (s Services) Import(ctx context.Context, name string) (app.Imported, error) {
	if !yarnfile.IsName(name) {
		return app.Imported{}, fmt.Errorf("%q is not the name of a service: it has lower-case letters, digits and hyphens", name)
	}
	// A master that is just starting, as after a killed create, will soon show the Yarnfile.
	var service yarnapi.Service
	err := rollout.Poll{Patience: launchTimeout}.Until(ctx, func(time.Time) (done bool, err error) {
		service, err = s.readService(ctx, name)
		return !service.IsStub() || service.State != "ACCEPTED" && service.State != "STARTED", err
	})
	if err != nil && !errors.Is(err, rollout.ErrOutOfPatience) {
		return app.Imported{}, fmt.Errorf("as user %s: %w", s.api.User(), err)
	}
	if service.IsStub() {
		return unreadable(name, yarnfile.StandIn(name), "YARN shows the Yarnfile of a running service only, and this one is "+service.State+"."), nil
	}
	live, err := yarnfile.ReadLive(service.Yarnfile)
	if err != nil {
		return app.Imported{}, err
	}
	application, err := s.api.Application(ctx, service.ID)
	if err != nil {
		return app.Imported{}, err
	}
	short := yarnfile.MarkedSecrets(service.Yarnfile).Hide(live.Definition(lifetimeOf(application)), name)
	return app.Imported{ID: name, Definition: indented(short)}, nil
}

// lifetimeOf returns the seconds from an application's submission to its expiry, or 0 if it has none.
func lifetimeOf(application yarnapi.Application) int64 {
	for _, timeout := range application.Timeouts.Timeout {
		if expiry, err := time.Parse("2006-01-02T15:04:05.000Z0700", timeout.ExpiryTime); err == nil && timeout.Type == "LIFETIME" {
			// The start is recorded a moment after the submission.
			return int64(math.Ceil(expiry.Sub(time.UnixMilli(application.StartedTime)).Seconds()))
		}
	}
	return 0
}

// Import reads an application by its id. YARN never shows how one was submitted.
func (j Jobs) Import(ctx context.Context, id string) (app.Imported, error) {
	application, err := j.api.Application(ctx, id)
	if err != nil {
		return app.Imported{}, err
	}
	if application.IsService() {
		return app.Imported{}, fmt.Errorf("%s is the service %s: import that name as an appdeploy_yarn_app", id, application.Name)
	}
	standIn := submission.StandIn(application.Name, application.ApplicationType, application.Queue)
	return unreadable(application.ID, standIn, "YARN does not show how an application was submitted."), nil
}

func unreadable(id string, standIn definition.Object, why string) app.Imported {
	return app.Imported{ID: id, Definition: indented(standIn), Unreadable: true, Warnings: []app.Warning{{
		Summary: "The definition of " + id + " cannot be read",
		Detail:  why + " The imported definition is only a stand-in. The first one that you configure is taken for what runs, and restarts nothing.",
	}}}
}

func indented(tree definition.Object) string {
	var text bytes.Buffer
	_ = json.Indent(&text, definition.Marshal(tree), "", "  ") // Marshal gives valid JSON.
	return text.String()
}

// Find lists a user's live services.
func (s Services) Find(ctx context.Context, filter app.Filter) ([]app.Found, error) {
	return s.find(ctx, filter, func(a yarnapi.Application) (app.Found, bool) {
		return app.Found{ID: a.Name, Name: a.Name}, a.IsService()
	})
}

// Find lists a user's live applications that are no services.
func (j Jobs) Find(ctx context.Context, filter app.Filter) ([]app.Found, error) {
	return j.find(ctx, filter, func(a yarnapi.Application) (app.Found, bool) {
		return app.Found{ID: a.ID, Name: cmp.Or(a.Name, a.ID)}, !a.IsService()
	})
}

func (c *Cluster) find(ctx context.Context, filter app.Filter, pick func(yarnapi.Application) (app.Found, bool)) ([]app.Found, error) {
	applications, err := c.api.Applications(ctx, yarnapi.ApplicationFilter{User: cmp.Or(filter.Scope, c.api.User()), OnlyLive: true})
	var all []app.Found
	for _, application := range applications {
		if found, wanted := pick(application); wanted && hasLabels(application, filter.Labels) {
			all = append(all, found)
		}
	}
	slices.SortFunc(all, func(a, b app.Found) int { return cmp.Compare(a.ID, b.ID) })
	return all, err
}
