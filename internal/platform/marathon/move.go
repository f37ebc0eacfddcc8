package marathon

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
)

// Move imports one app of another provider, with the apps of wanted that exist. Marathon does not record who made those.
func (c *Client) Move(ctx context.Context, id string, wanted app.Spec) (app.Moved, error) {
	id = appdef.ResolveID("/", id)
	if err := appdef.CheckAppID(id); err != nil {
		return app.Moved{}, fmt.Errorf("%q is no Marathon app id, which %w", id, err)
	}
	others := slices.DeleteFunc(wanted.Keys(), func(key string) bool { return key == id })
	apps, err := c.readApps(ctx, append(slices.Clone(others), id), app.Query{})
	if err != nil {
		return app.Moved{}, err
	}
	// An import would look for a group of this name next.
	if apps[id] == nil {
		return app.Moved{}, fmt.Errorf("the app %s %w on %s", id, app.ErrNotFound, c.Address())
	}
	imported, err := c.Import(ctx, joinIDs(slices.Collect(maps.Keys(apps))))
	return app.Moved{Imported: imported, Unproven: others}, err
}
