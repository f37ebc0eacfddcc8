package provider

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/platform/kubernetes/helm"
	"terraform-provider-appdeploy/internal/secrets"
)

// helmStep is a step of a release.
type helmStep struct{ *step }

func (s helmStep) client() (*helm.Client, error) {
	connected, err := s.lifecycle().Connect()
	client, _ := connected.(*helm.Client)
	return client, err
}

// keeps reports whether the plan leaves these attributes as an apply has saved them.
func (s helmStep) keeps(names ...string) bool {
	return isSet(s.saved["chart_digest"]) && !slices.ContainsFunc(names, func(name string) bool { return !s.planned[name].Equal(s.saved[name]) })
}

func (s helmStep) describeChart(chart *helm.Chart) {
	s.planned["chart_version"], s.planned["app_version"], s.planned["chart_digest"] = text(chart.Version), optionalText(chart.AppVersion), text(chart.Digest)
}

func (s helmStep) release(arguments attributes, chart *helm.Chart) (helm.Release, error) {
	values, err := chartValues(arguments)
	release := helm.Release{
		Name: releaseName(arguments), Chart: chart, Values: values, Applied: s.prior.Record.Applied,
		Revision: max(1, intOf(s.saved["revision"])), SecretsVersion: strconv.Itoa(intOf(arguments["secrets_wo_version"])),
		SkipCRDs: flagOf(arguments["skip_crds"]), SkipHooks: flagOf(arguments["disable_webhooks"]),
	}
	s.describeChart(chart)
	given := readSecrets(s.config)
	if missing := given.Values.Lacking(secrets.NamesIn(values)); err == nil && !given.Pending && len(missing) > 0 {
		err = &lifecycle.Error{
			Summary: "Missing secret",
			Detail:  "The values refer to ((secret." + strings.Join(missing, ")), ((secret.") + ")), and secrets_wo has no value of that name.",
		}
	}
	return release, err
}

func (helmSource) plan(ctx context.Context, current *step, shared func(string)) error {
	s := helmStep{current}
	if s.saved != nil && allKnown(s.config, "name", "namespace") && releaseName(s.config) != releaseName(s.saved) {
		s.planRename(ctx)
		return nil
	}
	if s.saved == nil {
		defer s.planSuccessor(ctx)
	}
	if !allKnown(s.config, "name", "namespace", "chart", "repository", "version") {
		return nil
	}
	s.planned["id"] = text(releaseName(s.config).String())
	store, err := s.provider.session.Load().charts()
	if err != nil {
		return err
	}
	var chart *helm.Chart
	if store != nil {
		chart, err = s.chart(ctx, store)
	}
	if !allKnown(s.config, helmArguments...) || !s.config["secrets_wo_version"].IsKnown() {
		// The objects are left to the apply. So is a chart that cannot be read yet, since an earlier resource may make it.
		if chart != nil {
			s.describeChart(chart)
			s.pin(ctx, store, chart, true)
		}
		return nil
	}
	_, noCluster := s.client()
	switch {
	case (chart == nil || errors.Is(noCluster, lifecycle.ErrSettingsUnknown)) && s.keeps(helmArguments...):
		// terraform destroy plans the configuration first, and must not need the chart.
		if err != nil {
			s.diagnostics.AddWarning("The chart of "+s.prior.ID+" cannot be read", "This plan takes it for unchanged, since its arguments are. The cause: "+err.Error())
		}
		for _, name := range helmOutputs {
			s.planned[name] = s.saved[name]
		}
		s.planShared(s.prior.Record.Applied, nil, shared)
		return nil
	case err != nil && s.planWithoutChart(store, err):
		return nil
	case chart == nil:
		return err
	}
	if err = s.planObjects(ctx, chart, shared); err == nil {
		s.pin(ctx, store, chart, s.changes())
	}
	return err
}

func (s helmStep) changes() bool {
	return !s.keeps(slices.Collect(maps.Keys(s.planned))...)
}

func (s helmStep) planObjects(ctx context.Context, chart *helm.Chart, shared func(string)) error {
	client, noCluster := s.client()
	release, err := s.release(s.config, chart)
	switch {
	case err != nil || errors.Is(noCluster, lifecycle.ErrSettingsUnknown):
		return err
	case noCluster != nil && s.saved == nil: // A first plan may come before the file that holds the credentials.
		report(s.diagnostics, "", lifecycle.CannotConnect(noCluster), nil)
		return nil
	case noCluster != nil:
		return noCluster
	}
	rendered, err := s.render(ctx, client, &release)
	if later, deferred := errors.AsType[*helm.NotYetError](err); deferred {
		s.diagnostics.AddWarning("The objects of "+release.String()+" are known only at apply", later.Reason)
		return nil
	} else if err != nil {
		return renderError(release, err)
	}
	s.planned["revision"], s.origins = number(release.Revision), rendered.Files
	if rendered.Definition == "" {
		s.diagnostics.AddWarning("The chart of "+release.String()+" renders no object", "With these values its definition is empty. To switch a release off, use count.")
	}
	s.planShared(rendered.Definition, secrets.NamesIn(release.Values), shared)
	if s.changes() {
		report(s.diagnostics, "", rendered.Warnings, nil)
	}
	return nil
}

// render keeps the revision as long as the chart gives the objects that were last written. So
// .Release.Revision and IsInstall make no plan of their own, and mean at an upgrade what they do in Helm.
func (s helmStep) render(ctx context.Context, client *helm.Client, release *helm.Release) (*helm.Rendered, error) {
	if s.saved == nil {
		return client.RenderNew(ctx, *release)
	}
	rendered, err := client.Render(ctx, *release)
	if s.prior.Record.Installing || err == nil && s.lifecycle().Repeats(ctx, s.prior, rendered.Definition, release.Namespace) {
		return rendered, err
	}
	if release.Revision++; err == nil && !rendered.FollowsRevision {
		return rendered, nil
	}
	return client.Render(ctx, *release)
}

// planShared tells the shared plan that generated values come at apply. used lists the secrets that the values refer to.
func (s helmStep) planShared(definition string, used []string, shared func(string)) {
	given := attributesOf(s.config["secrets_wo"])
	if s.config["secrets_wo"].IsKnown() {
		// A secret that the chart only derives something from is in use too, and must get no warning.
		maps.DeleteFunc(given, func(name string, _ tftypes.Value) bool {
			return slices.Contains(used, name) && !slices.Contains(secrets.PlaceholderNames(definition), name)
		})
		pending := attributes{secrets.GeneratedPrefix: unknown(tftypes.String)}
		maps.Copy(pending, given)
		s.config["secrets_wo"] = tftypes.NewValue(s.config["secrets_wo"].Type(), pending)
	}
	shared(definition)
	if s.saved == nil || s.diagnostics.HasError() || s.keeps(slices.Concat(helmArguments, helmOutputs)...) {
		return
	}
	// An imported text means the same, but lacks the names under which generated values are found again.
	if textOf(s.planned[hiddenSource]) != definition {
		s.planned[hiddenSource], s.planned["normalized"] = text(definition), unknown(tftypes.String)
	}
	if s.planned["last_change"].Equal(s.saved["last_change"]) {
		s.planned["last_change"] = lastChangeValue(lifecycle.LastChange{Action: app.ActionUpdate})
	}
}

func renderError(release helm.Release, err error) error {
	return &lifecycle.Error{
		Summary: "Unable to render the chart of " + release.String(),
		Detail:  app.Clean(secrets.Redactor{}.Message(err.Error()), 4*app.MaxTextBytes),
	}
}

func (helmSource) apply(ctx context.Context, current *step, shared func(string, secrets.Values) bool) error {
	s := helmStep{current}
	client, noCluster := s.client()
	store, err := s.provider.session.Load().charts()
	if err = errors.Join(noCluster, err); err != nil {
		return err
	}
	if s.planned["chart_digest"].IsNull() {
		return errNoChartPlanned
	}
	chart, err := plannedChart(ctx, store, chartReference(s.planned), textOf(s.planned["chart_digest"]))
	if err != nil {
		return err
	}
	pinKey, lastKey := s.pinKeys(ctx)
	store.Unpin(pinKey)
	store.Unpin(lastKey)
	release, err := s.release(s.planned, chart)
	if err != nil {
		return err
	}
	release.Revision = max(1, intOf(s.planned["revision"]))
	rendered, err := client.Render(ctx, release)
	if err != nil {
		return renderError(release, err)
	}
	s.planned["revision"], s.origins = number(release.Revision), rendered.Files
	generated, finish, err := client.Prepare(ctx, rendered, helm.Options{
		Given: readSecrets(s.config).Values, CreateNamespace: flagOf(s.planned["create_namespace"]),
		Adopting: s.saved != nil && s.saved["chart_digest"].IsNull(),
	})
	if err != nil {
		return err
	}
	succeeded := shared(rendered.Definition, generated)
	if succeeded {
		err = finish(ctx)
	}
	// After a rollback, or half an apply, the earlier chart and values are those that the next plan starts from.
	if s.saved != nil && s.result != nil && (err != nil || !succeeded && !s.result[hiddenSource].Equal(s.planned[hiddenSource])) {
		for _, name := range slices.Concat(helmArguments, helmOutputs) {
			s.result[name] = s.saved[name]
		}
	}
	if s.saved != nil {
		s.diagnostics.Append(s.private.SetKey(ctx, refreshKey, nil)...)
	}
	return err
}

// imported leaves chart_digest null, so that the next plan has an apply, which takes the release from Helm.
func (helmSource) imported(ctx context.Context, current *step) error {
	s := helmStep{current}
	client, noCluster := s.client()
	name, err := helm.ParseID(textOf(s.result["id"]))
	if err = errors.Join(noCluster, err); err != nil {
		return err
	}
	record, err := client.Record(ctx, name)
	if err != nil {
		return err
	}
	chart := record.Chart.Metadata
	s.result["name"], s.result["namespace"], s.result["revision"] = text(name.Release), text(name.Namespace), number(record.Revision)
	s.result["chart_version"], s.result["app_version"] = text(chart.Version), optionalText(chart.AppVersion)
	if !s.result["chart"].IsNull() {
		return nil // It has come with a move, as have the values.
	}
	s.result["chart"], s.result["version"] = text(chart.Name), text(chart.Version)
	// The plan of an import would print set, and the record does not say which values were sensitive. See GenerateResourceConfig.
	settings := record.Settings(name)
	if s.querying || len(settings) == 0 {
		s.result["set"] = settingsValue(settings)
		return nil
	}
	values, err := helm.MergeValues(nil, settings)
	document, unwritable := json.Marshal(values)
	s.result["values"] = listValue(tftypes.String, []string{string(document)}, text)
	return errors.Join(err, unwritable)
}
