package kubernetes

import (
	"context"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

// Match makes each running object agree with the wanted one wherever the live object already does.
func (c *Client) Match(ctx context.Context, ref app.Ref, comparison app.Comparison, refreshed app.Status) (app.Spec, error) {
	applied, wanted, matched := ref.Spec.ByKey(), comparison.To.ByKey(), comparison.From
	records := readMemo(ref.Memo).Records
	var err error
	matched.Objects, err = mapParallel(ctx, comparison.From.Objects, func(ctx context.Context, running app.Object) (app.Object, error) {
		declared, written := applied[running.Key]
		if !written || len(comparison.Diffs[running.Key]) == 0 {
			return running, nil
		}
		live, err := c.lastSeen(ctx, declared)
		// An object has to be written to move on from a version that is no longer served.
		if live == nil || err != nil || live.APIVersion() != running.Normal["apiVersion"] {
			return running, err
		}
		// Projecting takes notes, so each object gets a memo of its own.
		notes := manifest.Memo{Records: map[string]manifest.Record{running.Key: records[running.Key]}}
		shown, object := notes.Project(declared, withoutSharedManagers(declared, live)).Normal, wanted[running.Key]
		sameVersion := live.APIVersion() == object.Normal["apiVersion"]
		if !sameVersion { // Only the server can convert a custom object.
			seen, err := c.lookUp(ctx, object, kubeapi.Snapshot)
			if live = seen.live; live == nil || err != nil || live.APIVersion() != object.Normal["apiVersion"] {
				return running, err
			}
		}
		steady := manifest.WithSteadyCount(live.tree, running, object, comparison.From.Objects, refreshed.Components[running.Key].Expected)
		normal := notes.MatchLive(running, object, shown, steady)
		if manifest.MayMatchBySchema(normal, object.Normal) && manifest.MatchBySchema(normal, object.Normal, c.schemaOf(ctx, live, comparison.To)) {
			normal = object.Normal
		}
		if sameVersion || definition.Equal(normal, object.Normal) {
			running.Normal = normal
		}
		return running, nil
	})
	return matched, err
}

// lastSeen returns an object as this run's refresh saw it, and reads it if there was none.
func (c *Client) lastSeen(ctx context.Context, object app.Object) (*liveObject, error) {
	stored, _ := c.baselines.observed.Load(object.Key)
	if seen, found := stored.(*kubeapi.Object); found {
		return parseLive(seen)
	}
	seen, err := c.lookUp(ctx, object, kubeapi.Snapshot)
	return seen.live, err
}

// schemaOf prefers the definition's own CRD, which the apply is about to write. Without a schema the
// object is compared as written, which at worst plans an update that changes nothing.
func (c *Client) schemaOf(ctx context.Context, live *liveObject, wanted app.Spec) definition.Object {
	schema := manifest.SchemaIn(wanted.Objects, live.tree)
	if schema == nil {
		schema, _ = c.api.Schema(ctx, live.Resource)
	}
	return schema
}
