package marathon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
	"terraform-provider-appdeploy/internal/secrets"
)

// liveApp is an app as Marathon printed it.
type liveApp struct {
	health.App
	printed json.RawMessage
	// pod is set in a pod that is only listed, until judgePod has filled in App.
	pod *podStatus
}

// UnmarshalJSON keeps the text, so that only the apps that are compared have their definition parsed.
func (l *liveApp) UnmarshalJSON(data []byte) error {
	l.printed = append(json.RawMessage(nil), data...)
	return json.Unmarshal(data, &l.App)
}

func (l *liveApp) definition(server appdef.Server) appdef.Live {
	tree, _ := definition.Unmarshal(l.printed) // it has been decoded once already
	return appdef.ReadLive(definition.At[definition.Object](tree), server)
}

// knownOf gathers what the tasks of some apps could know.
func knownOf(apps ...*liveApp) *secrets.Known {
	return secrets.Know(func(known *secrets.Known) {
		for _, live := range apps {
			tree, _ := definition.Unmarshal(live.printed) // It has been decoded once already.
			known.Public(live.ID)
			known.Definition(tree)
			known.MarkedIn(tree, secrets.ReadMark(live.Labels[appdef.ConfidentialLabel]))
			if len(definition.At[definition.Object](tree, "secrets")) > 0 {
				known.Unreadable(live.ID + " has secrets from the cluster's own store")
			}
		}
	})
}

// listing is the apps that the caller may view, by id.
type listing map[string]*liveApp

func embedding(prefix string) url.Values {
	return url.Values{"embed": {prefix + "tasks", prefix + "deployments", prefix + "lastTaskFailure", prefix + "readiness"}}
}

// getApp asks for one app now. Its error wraps app.ErrNotFound only for Marathon's own 404, and not for a proxy's.
func (c *Client) getApp(ctx context.Context, id string) (*liveApp, error) {
	if c.forPods {
		return c.getPod(ctx, id)
	}
	answer, err := get[struct{ App *liveApp }](ctx, c, httpapi.Request{Path: appPath(id), Query: embedding("app.")})
	switch refused, _ := errors.AsType[*refusal](err); {
	case refused != nil && refused.missing():
		return nil, fmt.Errorf("the app %s %w", id, app.ErrNotFound)
	case err != nil:
		return nil, err
	case answer.App == nil || answer.App.ID != id:
		return nil, fmt.Errorf("the answer from %s is not the app %s; is that a Marathon?", c.Address(), id)
	}
	return answer.App, nil
}

func (c *Client) listApps(ctx context.Context, since time.Time) (listing, error) {
	return c.list.Get(ctx, since, func(ctx context.Context) (listing, error) {
		if c.forPods {
			return c.listPods(ctx)
		}
		answer, err := get[struct{ Apps []liveApp }](ctx, c, httpapi.Request{Path: []string{"v2", "apps"}, Query: embedding("apps.")})
		if err == nil && answer.Apps == nil {
			err = fmt.Errorf("the answer from %s is not a list of apps; is that a Marathon?", c.Address())
		}
		c.demand.listed(len(answer.Apps), err)
		apps := make(listing, len(answer.Apps))
		for i := range answer.Apps {
			apps[answer.Apps[i].ID] = &answer.Apps[i]
		}
		return apps, err
	})
}

// readApps returns those of the apps that exist, from a list where that is cheaper.
func (c *Client) readApps(ctx context.Context, ids []string, query app.Query) (listing, error) {
	var listed listing
	if c.demand.prefersList(ids, query) || c.list.Holds(query.Since) {
		// Whatever is wrong with the list, each app can still be asked for.
		listed, _ = c.listApps(ctx, query.Since)
	}
	return c.getApps(ctx, ids, listed)
}

// getApps asks for each app that is not listed, and returns those that exist.
func (c *Client) getApps(ctx context.Context, ids []string, listed listing) (listing, error) {
	apps := make([]*liveApp, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, id := range ids {
		// A list silently leaves out what the caller may not view, so only a GET can say that an app is gone.
		if apps[i] = listed[id]; apps[i] != nil && apps[i].pod == nil && (apps[i].Tasks != nil || apps[i].Instances == 0) {
			continue
		}
		group.Go(func() (err error) {
			if apps[i] != nil && apps[i].pod != nil {
				apps[i], err = c.judgePod(ctx, apps[i])
			} else if apps[i], err = c.getApp(ctx, id); errors.Is(err, app.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	found := listing{}
	for _, live := range apps {
		if live != nil {
			found[live.ID] = live
		}
	}
	return found, nil
}

const (
	// fewApps are read one by one, however many others the server has.
	fewApps = 3
	// appsPerRequest is roughly how many apps in a list cost the server as much as one more request.
	appsPerRequest = 25
	// pollWindow is how long a polled app counts as being waited for.
	pollWindow = time.Second
)

// demand decides between one list and a request for each app.
type demand struct {
	mutex sync.Mutex
	asked map[string]time.Time
	// size is that of the last list, and failed is true if it could not be had.
	size   int
	failed bool
}

func (d *demand) prefersList(ids []string, query app.Query) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.asked == nil {
		d.asked = map[string]time.Time{}
	}
	worthwhile := max(fewApps, d.size/appsPerRequest)
	// The resources of a refresh share one list, and so do the waits in one poll. Any other read would pay for a list alone.
	if d.failed || !query.Waiting && !query.Since.IsZero() {
		return !d.failed && len(ids) > worthwhile
	}
	now, firstLook := time.Now(), false
	for _, id := range ids {
		firstLook = firstLook || d.asked[id].IsZero()
		d.asked[id] = now
	}
	if !query.Waiting {
		return len(d.asked) > fewApps
	}
	maps.DeleteFunc(d.asked, func(_ string, at time.Time) bool { return now.Sub(at) > pollWindow })
	// A wait's first look follows its own write and not the common tick, so no other wait would share its list.
	if firstLook {
		return len(ids) > worthwhile
	}
	return len(d.asked) > worthwhile
}

func (d *demand) listed(size int, err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.size, d.failed = size, err != nil
}

func (c *Client) readQueue(ctx context.Context, since time.Time) (map[string]*health.QueueEntry, error) {
	return c.queue.Get(ctx, since, func(ctx context.Context) (map[string]*health.QueueEntry, error) {
		answer, err := get[struct{ Queue []health.QueueEntry }](ctx, c, httpapi.Request{Path: []string{"v2", "queue"}})
		entries := map[string]*health.QueueEntry{}
		for i, entry := range answer.Queue {
			entries[entry.App.ID+entry.Pod.ID] = &answer.Queue[i]
		}
		return entries, err
	})
}

// deployment is one that is running. Marathon lists no other.
type deployment struct {
	ID                         string
	AffectedApps, AffectedPods []string
	Steps                      json.RawMessage
}

func (c *Client) readDeployments(ctx context.Context) ([]deployment, error) {
	return get[[]deployment](ctx, c, httpapi.Request{Path: []string{"v2", "deployments"}})
}
