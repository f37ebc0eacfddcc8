package marathon

import (
	"context"
	"errors"
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
)

// Match finds the two keys whose removal from a definition may change nothing on the server: a role that the group
// enforces anyway, and a "tty": false that a new leader has forgotten. It asks the server only about such a removal.
func (c *Client) Match(ctx context.Context, _ app.Ref, comparison app.Comparison, _ app.Status) (app.Spec, error) {
	matched, wanted := comparison.From, comparison.To.ByKey()
	matched.Objects = slices.Clone(matched.Objects)
	for i, from := range matched.Objects {
		to, stays := wanted[from.Key]
		dropsRole := from.Normal["role"] == appdef.TopGroup(from.Key) && to.Normal["role"] == nil
		dropsTTY := from.Normal["tty"] == false && to.Normal["tty"] == nil
		if !stays || !dropsRole && !dropsTTY {
			continue
		}
		info, err := c.readInfo(ctx)
		if err != nil {
			return matched, err
		}
		live, err := c.getApp(ctx, from.Key)
		if errors.Is(err, app.ErrNotFound) {
			continue
		} else if err != nil {
			return matched, err
		}
		stored := live.definition(info.server())
		from.Normal = maps.Clone(from.Normal)
		if dropsRole && c.givesGroupRole(ctx, info, stored.Server(), from.Key) {
			delete(from.Normal, "role")
		}
		if dropsTTY && !stored.Has("tty") {
			delete(from.Normal, "tty")
		}
		matched.Objects[i] = from
	}
	return matched, nil
}

// givesGroupRole reports whether an app that names no role is known to get that of its top-level group.
func (c *Client) givesGroupRole(ctx context.Context, info serverInfo, server appdef.Server, id string) bool {
	top := appdef.TopGroup(id)
	return top != "" && c.admission(ctx, info, server, id, true).DefaultRole(id) == top
}
