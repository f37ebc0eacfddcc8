package provider

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/lifecycle"
	"terraform-provider-appdeploy/internal/secrets"
)

// definitionSource turns a resource's own arguments, such as a chart and its values, into its definition.
// Each step is handed the part that all resources share, and calls it when it is ready.
type definitionSource interface {
	// describe adds the source's arguments and outputs.
	describe(attributes map[string]schema.Attribute)
	validate(config attributes) error
	// plan sets its outputs in the step's planned values. If it does not call shared, the definition is left to the apply.
	plan(ctx context.Context, s *step, shared func(definition string)) error
	// apply may correct the step's result afterwards. generated holds values for placeholders of the source's own.
	apply(ctx context.Context, s *step, shared func(definition string, generated secrets.Values) (succeeded bool)) error
	destroy(ctx context.Context, s *step, shared func() (succeeded bool)) error
	// refreshed follows a refresh, and imported an import, whose arguments it fills in the step's result.
	refreshed(ctx context.Context, s *step)
	imported(ctx context.Context, s *step) error
	// sensitive lists the values of arguments that no message or last_change may show.
	sensitive(values attributes) []string
}

// step is one call from Terraform. saved is nil for a new resource, and result is the state to save.
type step struct {
	*appResource
	config, saved, planned, result attributes
	prior                          lifecycle.State
	private                        privateState
	diagnostics                    *diag.Diagnostics

	// querying is true for an import by terraform query, whose arguments become a configuration.
	querying bool
	// origins names where each document of the definition comes from, for errors.
	origins []string
	// replacedBy names the argument whose change makes this another app.
	replacedBy string
}

// servedResource is an appResource, or one with a source around it.
type servedResource interface {
	resource.Resource
	list.ListResource
	plan(ctx context.Context, p proposal, private privateState, diagnostics *diag.Diagnostics) plannedState
	refresh(ctx context.Context, state tftypes.Value, private privateState, diagnostics *diag.Diagnostics) tftypes.Value
}

func (r *appResource) served() servedResource {
	if r.kind.source == nil {
		return r
	}
	return sourcedResource{r}
}

// sourcedResource has no definition argument. It gives each shared step a configuration that has one.
type sourcedResource struct{ *appResource }

func (r sourcedResource) Schema(ctx context.Context, req resource.SchemaRequest, resp *resource.SchemaResponse) {
	r.appResource.Schema(ctx, req, resp)
	delete(resp.Schema.Attributes, printedSource)
	resp.Schema.Attributes[hiddenSource] = schema.StringAttribute{Computed: true, Sensitive: true, MarkdownDescription: r.kind.definitionHelp}
	r.kind.source.describe(resp.Schema.Attributes)
}

func (r sourcedResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	s := &step{appResource: r.appResource, config: attributesOf(req.Config.Raw), diagnostics: &resp.Diagnostics}
	readArguments(s.config, s.diagnostics)
	s.conclude("Invalid arguments", r.kind.source.validate(s.config))
}

func (r sourcedResource) newStep(ctx context.Context, state tftypes.Value, private privateState, diagnostics *diag.Diagnostics) *step {
	s := &step{appResource: r.appResource, saved: attributesOf(state), private: private, diagnostics: diagnostics}
	if state.IsNull() {
		s.saved = nil
	} else {
		s.prior = r.loadState(ctx, s.saved, private, diagnostics)
	}
	return s
}

func (r sourcedResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		r.appResource.ModifyPlan(ctx, req, resp)
		return
	}
	planned := r.plan(ctx, proposal{config: req.Config.Raw, state: req.State.Raw, proposed: req.Plan.Raw}, req.Private, &resp.Diagnostics)
	if resp.Plan.Raw = planned.value; planned.replacedBy != "" {
		resp.RequiresReplace = path.Paths{path.Root(planned.replacedBy)}
	}
}

func (r sourcedResource) plan(ctx context.Context, p proposal, private privateState, diagnostics *diag.Diagnostics) plannedState {
	s := r.newStep(ctx, p.state, private, diagnostics)
	if diagnostics.HasError() {
		return plannedState{value: p.proposed}
	}
	s.config, s.planned = attributesOf(p.config), attributesOf(p.proposed)
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	err := r.kind.source.plan(ctx, s, func(definition string) {
		s.config[hiddenSource] = text(definition)
		p.config, p.proposed = tftypes.NewValue(p.config.Type(), s.config), tftypes.NewValue(p.proposed.Type(), s.planned)
		shared := r.appResource.plan(ctx, p, private, diagnostics)
		if s.replacedBy = shared.replacedBy; !shared.isEmpty {
			s.planned = attributesOf(shared.value)
			return
		}
		// The source's own arguments and outputs may change all the same.
		for _, name := range []string{hiddenSource, "id", "normalized", "status", "endpoints", "last_change"} {
			s.planned[name] = s.saved[name]
		}
	})
	s.hideSensitive(s.planned)
	s.conclude("Unable to plan", err)
	return plannedState{value: tftypes.NewValue(p.proposed.Type(), s.planned), replacedBy: s.replacedBy}
}

func (r sourcedResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	s := &step{appResource: r.appResource, private: resp.Private, diagnostics: &resp.Diagnostics}
	s.apply(ctx, "create", &req.Config.Raw, &req.Plan.Raw, &resp.State.Raw, func() { r.appResource.Create(ctx, req, resp) })
}

func (r sourcedResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	s := r.newStep(ctx, req.State.Raw, resp.Private, &resp.Diagnostics)
	if setIdentity(resp.Identity, s.prior.ID); !resp.Diagnostics.HasError() {
		s.apply(ctx, "update", &req.Config.Raw, &req.Plan.Raw, &resp.State.Raw, func() { r.appResource.Update(ctx, req, resp) })
	}
}

// apply rewrites the request's configuration and plan in place before it calls shared, and the response's state after.
func (s *step) apply(ctx context.Context, operation string, config, plan, state *tftypes.Value, shared func()) {
	s.config, s.planned = attributesOf(*config), attributesOf(*plan)
	// The source's own work comes before and after the shared part, which has the time that the user gives.
	ctx, cancel := context.WithTimeout(ctx, 2*(timeoutOf(s.config, operation, defaultWriteTimeout)+readTimeout))
	defer cancel()
	err := s.kind.source.apply(ctx, s, func(definition string, generated secrets.Values) bool {
		s.config[hiddenSource] = text(definition)
		s.config["secrets_wo"] = mapValue(tftypes.String, generated.With(textsOf(s.config["secrets_wo"])), text)
		if !s.planned[hiddenSource].IsKnown() {
			s.planned[hiddenSource] = text(definition)
		}
		*config, *plan = tftypes.NewValue(config.Type(), s.config), tftypes.NewValue(plan.Type(), s.planned)
		if shared(); !state.IsNull() {
			s.result = attributesOf(*state)
		}
		return !s.diagnostics.HasError()
	})
	if s.result != nil {
		s.hideSensitive(s.result)
		*state = tftypes.NewValue(state.Type(), s.result)
	}
	s.conclude("Unable to "+operation+" the app", err)
}

func (r sourcedResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	defer resp.State.RemoveResource(ctx) // As in the shared Delete, which the source may not get to.
	if s := r.newStep(ctx, req.State.Raw, req.Private, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		s.conclude("Unable to delete the app", r.kind.source.destroy(ctx, s, func() bool {
			r.appResource.Delete(ctx, req, resp)
			return !resp.Diagnostics.HasError()
		}))
	}
}

func (r sourcedResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	resp.State.Raw = r.refresh(ctx, req.State.Raw, resp.Private, &resp.Diagnostics)
	setIdentity(resp.Identity, idOf(req.State.Raw))
}

func (r sourcedResource) refresh(ctx context.Context, state tftypes.Value, private privateState, diagnostics *diag.Diagnostics) tftypes.Value {
	s := &step{appResource: r.appResource, saved: attributesOf(state), private: private, diagnostics: diagnostics}
	state = r.appResource.refresh(ctx, state, private, diagnostics)
	r.kind.source.refreshed(ctx, s)
	s.conclude("Unable to read the app", nil)
	return state
}

var documentPlace = regexp.MustCompile(`document (\d+)(, line \d+)?`)

// conclude reports the source's error. In every message it then names documents by their origin, and hides sensitive arguments.
func (s *step) conclude(summary string, err error) {
	report(s.diagnostics, summary, nil, err)
	redactor := s.redactor()
	for i, diagnostic := range *s.diagnostics {
		detail := redactor.Message(documentPlace.ReplaceAllStringFunc(diagnostic.Detail(), func(place string) string {
			if number, _ := strconv.Atoi(documentPlace.FindStringSubmatch(place)[1]); number >= 1 && number <= len(s.origins) {
				return s.origins[number-1]
			}
			return place
		}))
		switch {
		case detail == diagnostic.Detail():
		case diagnostic.Severity() == diag.SeverityError:
			(*s.diagnostics)[i] = diag.NewErrorDiagnostic(diagnostic.Summary(), detail)
		default:
			(*s.diagnostics)[i] = diag.NewWarningDiagnostic(diagnostic.Summary(), detail)
		}
	}
}

func (s *step) sensitive() []string {
	return slices.Concat(s.kind.source.sensitive(s.saved), s.kind.source.sensitive(s.config))
}

func (s *step) redactor() secrets.Redactor {
	return secrets.Redactor{}.With(secrets.Know(func(known *secrets.Known) {
		for _, value := range s.sensitive() {
			known.Secret("(sensitive)", value)
		}
	}))
}

// hideSensitive leaves only the kind of change for each field whose old or new value shows a sensitive argument, however short.
func (s *step) hideSensitive(values attributes) {
	hidden, change := s.sensitive(), attributesOf(values["last_change"])
	if len(hidden) == 0 || !isSet(values["last_change"]) {
		return
	}
	fields, redactor := textsOf(change["fields"]), s.redactor()
	for field, words := range maps.Clone(fields) {
		if redactor.Finds(words) || slices.ContainsFunc(hidden, func(value string) bool { return strings.Contains(words, value) }) {
			if fields[field], _, _ = strings.Cut(words, ":"); fields[field] != "added" && fields[field] != "removed" {
				fields[field] = "changed"
			}
		}
	}
	change["fields"] = mapValue(tftypes.String, fields, text)
	values["last_change"] = tftypes.NewValue(lastChangeType, change)
}
