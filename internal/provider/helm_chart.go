package provider

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"terraform-provider-appdeploy/internal/platform/kubernetes/helm"
)

// This file chooses the chart of a plan, and sees to it that the apply deploys no other. chart_digest is known in a plan, so
// Terraform itself refuses an apply whose own plan reads other bytes. The rest of this file makes that refusal rare.

// refreshKey holds, in private state, the digest of a local chart that a refresh has found changed. It tells the plans of two
// edits apart. It must stay the same otherwise, since plan -refresh-only takes any change of private state for a change.
const refreshKey = "refresh"

func (helmSource) refreshed(ctx context.Context, s *step) {
	store, _ := s.provider.session.Load().charts() // The plan reports an error.
	if store == nil {
		return
	}
	deployed := chartReference(s.saved)
	if store.NoteRefresh(releaseName(s.saved), deployed); !deployed.Local() || s.saved["chart_digest"].IsNull() {
		return
	}
	noted, _ := s.private.GetKey(ctx, refreshKey)
	if now, err := store.Find(ctx, deployed); err == nil && (len(noted) > 0 || now.Digest != textOf(s.saved["chart_digest"])) {
		s.diagnostics.Append(s.private.SetKey(ctx, refreshKey, []byte(strconv.Quote(now.Digest)))...)
	}
}

// pinKeys returns the key of the chart that the last plan with a refresh has read, and that of the last plan without one.
func (s helmStep) pinKeys(ctx context.Context) (refreshed, unrefreshed string) {
	noted, _ := s.private.GetKey(ctx, refreshKey)
	folder, _ := os.Getwd()
	change := fmt.Sprintln(releaseName(s.config), chartReference(s.config), s.prior.Record.Owner, textOf(s.saved["chart_digest"]), intOf(s.saved["revision"]))
	return change + "refreshed " + string(noted), change + "in " + folder
}

// followsRefresh is true only of a first plan. Any other may be the one that Terraform makes at apply.
func (s helmStep) followsRefresh(store *helm.Store) bool {
	_, refreshed := store.Refreshed(releaseName(s.config))
	return refreshed && s.saved != nil
}

// chart returns the one that the first plan chose, or the one deployed if its version cannot move, before it asks a server.
func (s helmStep) chart(ctx context.Context, store *helm.Store) (*helm.Chart, error) {
	reference := chartReference(s.config)
	if reserved := store.Reserved(releaseName(s.config)); reserved != nil {
		return reserved, nil
	}
	pinKey, lastKey := s.pinKeys(ctx)
	if s.saved != nil && !s.followsRefresh(store) {
		if pinned := store.Pinned(ctx, pinKey); pinned != nil {
			s.warnOfEdit(ctx, store, pinned)
			return pinned, nil
		}
	}
	if reference.Fixed() && s.keeps("chart", "repository", "version") {
		if cached := store.Cached(ctx, textOf(s.saved["chart_digest"])); cached != nil {
			return cached, nil
		}
	}
	found, err := store.Find(ctx, reference)
	if err != nil || s.followsRefresh(store) {
		return found, err
	}
	if last := store.Pinned(ctx, lastKey); last != nil && last.Digest != found.Digest {
		s.diagnostics.AddWarning("The chart of "+releaseName(s.config).String()+" has changed since the last plan",
			"If this run applies that plan, Terraform refuses it as an \"inconsistent final plan\", and nothing of the release is written: plan again.")
	}
	return found, nil
}

func (s helmStep) warnOfEdit(ctx context.Context, store *helm.Store, pinned *helm.Chart) {
	reference := chartReference(s.config)
	if !reference.Local() {
		return
	}
	if now, err := store.Find(ctx, reference); err != nil || now.Digest != pinned.Digest {
		s.diagnostics.AddWarning("The chart of "+releaseName(s.config).String()+" has changed since it was planned",
			"This run takes "+reference.Chart+" as the last plan with a refresh has read it. The next such plan reads it anew.")
	}
}

// pin keeps the chart of a plan that changes something, for its apply.
func (s helmStep) pin(ctx context.Context, store *helm.Store, chart *helm.Chart, changes bool) {
	key, lastKey := s.pinKeys(ctx)
	if !s.followsRefresh(store) {
		key = lastKey
	}
	if changes {
		store.Pin(key, chart)
	} else {
		store.Unpin(key)
	}
}

// planWithoutChart reports whether a plan can go on although the chart's source is gone. terraform destroy plans the configuration
// first, in a way that a provider cannot tell from any other plan, and a failed apply leaves that plan with changes to make.
func (s helmStep) planWithoutChart(store *helm.Store, cause error) bool {
	name, deployed, exists := releaseName(s.config), chartReference(s.saved), isSet(s.saved["chart_digest"])
	if s.saved == nil {
		deployed, exists = store.Refreshed(name) // A tainted release is refreshed, and then planned as a new one.
	}
	if !exists || !deployed.SameSource(chartReference(s.config)) || !helm.IsUnavailable(cause) {
		return false
	}
	s.diagnostics.AddWarning("The chart of "+name.String()+" cannot be read", "An apply fails, and writes nothing. A destroy needs no chart. The cause: "+cause.Error())
	s.planned["chart_digest"] = optionalText("")
	return true
}

var errNoChartPlanned = errors.New("the plan could not read the chart, so nothing was written: plan again once it can be read")

// plannedChart returns the chart with the digest, or any that the reference names if the plan could not tell.
func plannedChart(ctx context.Context, store *helm.Store, reference helm.Reference, digest string) (*helm.Chart, error) {
	if cached := store.Cached(ctx, digest); cached != nil {
		return cached, nil
	}
	found, err := store.Find(ctx, reference)
	if err == nil && digest != "" && found.Digest != digest {
		return nil, fmt.Errorf("the chart %s has changed since the plan, and the cache lacks the planned one, so nothing was written: plan again", reference)
	}
	return found, err
}
