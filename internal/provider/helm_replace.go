package provider

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/platform/kubernetes/helm"
)

// successorKey holds a successor in the private state that the plan of a new release returns.
// Terraform gives that to the delete of a replace, also from a saved plan, and to nothing else.
const successorKey = "successor"

// successor is what the delete of a replace knows of the release that follows. Its fields are empty where the plan could not tell.
type successor struct {
	Name      helm.Name
	Reference helm.Reference
	Digest    string
	// Unreadable is true if the plan went on without the chart.
	Unreadable bool
	// RunsHooksOf is the release whose delete hooks the plan has named.
	RunsHooksOf helm.Name
}

func (s helmStep) successor(ctx context.Context) (next successor) {
	data, _ := s.private.GetKey(ctx, successorKey)
	_ = json.Unmarshal(data, &next) // A destroy has none.
	return next
}

func (s helmStep) saveSuccessor(ctx context.Context, next successor) {
	data, _ := json.Marshal(next) // It has only strings and a flag.
	s.diagnostics.Append(s.private.SetKey(ctx, successorKey, data)...)
}

// planRename is the first of the two plans of a replace, and the only one that knows the old name.
func (s helmStep) planRename(ctx context.Context) {
	if s.replacedBy = "namespace"; !s.config["name"].Equal(s.saved["name"]) {
		s.replacedBy = "name"
	}
	if old := releaseName(s.saved); len(s.announceDeleteHooks(ctx, old)) > 0 {
		s.saveSuccessor(ctx, successor{RunsHooksOf: old})
	}
}

// planSuccessor follows the plan of every new release, since Terraform does not say whether that replaces one.
func (s helmStep) planSuccessor(ctx context.Context) {
	next := s.successor(ctx)
	next.Reference, next.Digest, next.Unreadable = chartReference(s.config), textOf(s.planned["chart_digest"]), s.planned["chart_digest"].IsNull()
	if allKnown(s.config, "name", "namespace") {
		next.Name = releaseName(s.config)
		hooks := s.announceDeleteHooks(ctx, next.Name)
		if len(hooks) > 0 {
			next.RunsHooksOf = next.Name
		}
		s.addReasons(hooks)
	}
	s.saveSuccessor(ctx, next)
}

// announceDeleteHooks returns, by key, the events of the hooks that a replace of the release runs. A replace keeps stored
// data unless allow_data_loss is set, and charts use delete hooks to remove just that, so it then runs none.
func (s helmStep) announceDeleteHooks(ctx context.Context, old helm.Name) map[string]string {
	client, err := s.client()
	if err != nil || !s.config["disable_webhooks"].IsKnown() || flagOf(s.config["disable_webhooks"]) {
		return nil
	}
	record, _ := client.OwnRecord(ctx, old) // Hooks that the plan has not named do not run.
	if record == nil || record.HoldsData(old) && !flagOf(s.config["allow_data_loss"]) {
		return nil
	}
	hooks := record.DeleteHooks(old)
	if store, _ := s.provider.session.Load().charts(); len(hooks) > 0 && (store == nil || store.Reserved(old) == nil) {
		s.diagnostics.AddWarning("A replace of "+old.String()+" runs its delete hooks",
			"To leave them out, set disable_webhooks = true. They are:\n  "+strings.Join(slices.Sorted(maps.Keys(hooks)), "\n  "))
	}
	return hooks
}

// addReasons names the hooks in last_change, since Terraform drops the warnings of a plan for -replace.
func (s helmStep) addReasons(hooks map[string]string) {
	decided := s.config["allow_data_loss"].IsKnown()
	if !isSet(s.planned["last_change"]) || decided && len(hooks) == 0 {
		return
	}
	change := attributesOf(s.planned["last_change"])
	if !decided {
		// The plan that Terraform makes at apply may name other hooks.
		change["reasons"] = unknown(change["reasons"].Type())
	} else {
		reasons := map[string]string{}
		maps.Copy(reasons, textsOf(change["reasons"]))
		for key, events := range hooks {
			reasons[key] = "runs in a replace, as a " + events + " hook of the old release"
		}
		change["reasons"] = mapValue(tftypes.String, reasons, text)
	}
	s.planned["last_change"] = tftypes.NewValue(lastChangeType, change)
}

// reserveChart comes before the delete of a replace. Terraform would refuse another chart only after it, with the release gone.
func (s helmStep) reserveChart(ctx context.Context, next successor) error {
	store, err := s.provider.session.Load().charts()
	switch {
	case next.Unreadable:
		return errNoChartPlanned
	case next.Digest == "" || store == nil:
		return err
	}
	chart, err := plannedChart(ctx, store, next.Reference, next.Digest)
	if err == nil {
		store.Reserve(next.Name, chart)
	}
	return err
}
