package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

// Plan is what an apply would do. It depends only on the configuration and the
// refreshed state, because Terraform plans again at apply and demands the same answer.
type Plan struct {
	// KeepText is true if state's definition means the same as the configured one.
	KeepText bool
	// Acts is true if the apply will write or wait, so that status is not known.
	Acts           bool
	Replace        bool
	MovesEndpoints bool
	// Effects is by key, and nil if nothing can be said of the status after the apply.
	Effects map[string]app.Effect
	// Forecast takes the place of Effects for a new resource.
	Forecast *app.Forecast
	// Finishes is true if the apply succeeds only once every instance has got as far on the new revision as a healthy app is now.
	Finishes bool
	// AwaitsAddresses is true if the apply waits for load balancers that an earlier one has made.
	AwaitsAddresses bool
	// Tentative is true if ID, Normalized and LastChange are guesses.
	Tentative bool
	// ID is empty if the server will assign it.
	ID, Normalized string
	// LastChange is also set for a plan that changes only arguments such as wait.
	LastChange LastChange
	Warnings   []app.Warning
}

// vacancyTimeout bounds a plan's search for namesakes, which is only a courtesy: the apply looks again.
const vacancyTimeout = 30 * time.Second

// PlanCreate plans a new resource.
func (r *Resource) PlanCreate(ctx context.Context, wanted Arguments, given Secrets) (Plan, error) {
	w, err := r.creation(ctx, wanted, given)
	if err != nil {
		return Plan{}, err
	}
	spec := w.wanted
	going, err := r.checkSuccessor(ctx, wanted, spec)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{
		Acts: true, MovesEndpoints: true, Tentative: spec.Tentative,
		ID: r.Format.ID(spec), Normalized: Canonical(spec),
		LastChange: r.lastChange(w, wanted), Forecast: r.forecast(spec, wanted.Wait),
		Warnings: slices.Concat(going, spec.Warnings, r.idlePatterns(wanted, w), given.unusedWarning(spec)),
	}
	if r.run.deleted.find(spec.Keys()) != nil {
		// Terraform plans again between the halves of a replace. An error now would skip Create, which can put the old app back.
		return plan, nil
	}
	if wanted.Printed {
		if err := checkPrintedSize(wanted.Definition); err != nil {
			return Plan{}, err
		}
	}
	ref := app.Ref{ID: plan.ID, Memo: w.comparison.Memo, Ignore: wanted.Ignore}
	warnings, err := r.validate(ctx, ref, w, given)
	plan.Warnings = slices.Concat(plan.Warnings, warnings, r.namesakeWarning(ctx, ref, w))
	return plan, err
}

// namesakeWarning says at plan what the apply would refuse: that a new object exists already.
// It passes over the objects of this run's resources, since a replace or a move deletes those first.
func (r *Resource) namesakeWarning(ctx context.Context, ref app.Ref, w work) []app.Warning {
	keys := slices.DeleteFunc(keysOnlyIn(w.wanted, w.comparison.From), func(key string) bool {
		return r.run.refreshed.find([]string{key}) != nil
	})
	if len(keys) == 0 {
		return nil
	}
	client, err := r.Connect()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, vacancyTimeout)
	defer cancel()
	ref.Spec = w.wanted
	exists, found := errors.AsType[*app.ExistsError](client.CheckVacant(ctx, ref, keys))
	if !found {
		return nil
	}
	refusal := r.explainExisting(exists, w.action == app.ActionCreate, secrets.Redactor{})
	return []app.Warning{{Summary: refusal.Summary, Detail: "The apply will fail unless it is gone by then. " + refusal.Detail}}
}

// creation is the work of a new resource.
func (r *Resource) creation(ctx context.Context, wanted Arguments, given Secrets) (work, error) {
	spec, memo, err := r.normalizeWanted(ctx, wanted, nil)
	if err != nil {
		return work{}, err
	}
	if missing := given.missing(spec); len(missing) > 0 {
		return work{}, missingSecrets(missing)
	}
	objects, keys := map[string]app.Action{}, spec.Parts
	if keys == nil {
		keys = spec.Keys()
	}
	for _, key := range keys {
		objects[key] = app.ActionCreate
	}
	return work{
		comparison: app.Comparison{Operation: app.OperationInstall, To: spec, Memo: memo},
		change:     app.Change{Objects: objects, MovesEndpoints: true},
		wanted:     spec, action: app.ActionCreate,
	}, nil
}

// PlanUpdate plans an existing resource.
func (r *Resource) PlanUpdate(ctx context.Context, prior State, wanted Arguments, given Secrets) (Plan, error) {
	if err := r.run.register(prior); err != nil {
		return Plan{}, err
	}
	if prior.Record.Import.Moved {
		return r.planMove(ctx, prior, wanted, given)
	}
	w, err := r.update(ctx, &prior, wanted, given, sync.OnceValue(func() *app.Spec { return r.peek(ctx, prior) }))
	if err != nil {
		return Plan{}, err
	}
	spec := w.wanted
	plan := Plan{
		KeepText: w.equivalent, Acts: w.action > app.ActionNone, Replace: w.change.Replace != "",
		MovesEndpoints: w.change.MovesEndpoints || w.action == app.ActionWait || w.writes() && !prior.Record.history.settled(),
		Tentative:      spec.Tentative && w.writes(),
		ID:             prior.ID, Normalized: prior.Normalized, LastChange: r.lastChange(w, wanted),
		Warnings: append(r.planWarnings(prior, wanted, w), given.unusedWarning(spec)...),
	}
	if !w.equivalent {
		plan.Normalized = Canonical(spec)
	}
	if wanted.Printed && (!w.equivalent || !prior.Printed) {
		if err := checkPrintedSize(wanted.Definition); err != nil {
			return Plan{}, err
		}
	}
	if plan.Acts && !plan.Tentative {
		wait, settled := wanted.Wait, prior.Record.history.settled()
		plan.Effects, plan.AwaitsAddresses = r.effects(w, wait), wait.LoadBalancers && (!settled || !w.writes())
		plan.Finishes = wait.Enabled && wait.MinReady == nil && (!wait.UntilCompleted || prior.Status.State == app.StateCompleted)
	}
	if !w.writes() {
		return plan, nil
	}
	plan.ID = cmp.Or(r.Format.ID(spec), plan.ID)
	going, err := r.guardUpdate(ctx, prior, wanted, w, time.Time{})
	if plan.Warnings = append(plan.Warnings, going...); err != nil {
		return plan, err
	}
	ref := prior.ref(w.comparison.From)
	ref.Ignore = wanted.Ignore
	warnings, err := r.validate(ctx, ref, w, given)
	// The successor of a replace is judged only for its errors: the plan of its create looks at the rest.
	if !plan.Replace {
		plan.Warnings = slices.Concat(plan.Warnings, warnings, r.namesakeWarning(ctx, ref, w))
	}
	return plan, err
}

// update is the work of an existing resource. It adds to prior's memo what the server has settled.
func (r *Resource) update(ctx context.Context, prior *State, wanted Arguments, given Secrets, live func() *app.Spec) (work, error) {
	spec, memo, err := r.normalizeWanted(ctx, wanted, prior.Record.Memo)
	if err != nil {
		return work{}, err
	}
	prior.Record.Memo = memo
	w, err := r.compare(ctx, *prior, wanted, spec, live)
	missing := given.missing(spec)
	// Placeholders that an import or drift put there need no value until something is written.
	if !w.writes() {
		missing = slices.DeleteFunc(missing, func(name string) bool { return prior.Record.Import.Secrets || name == secrets.Drifted })
	}
	if err == nil && len(missing) > 0 {
		return w, missingSecrets(missing)
	}
	return w, err
}

// peek returns the live definition, or nil if it is out of reach.
func (r *Resource) peek(ctx context.Context, prior State) *app.Spec {
	client, err := r.Connect()
	if err != nil {
		return nil
	}
	seen, _ := r.look(ctx, client, prior, time.Time{})
	return seen.live
}

// validate lets the server judge the write, where the platform offers that.
func (r *Resource) validate(ctx context.Context, ref app.Ref, w work, given Secrets) ([]app.Warning, error) {
	client, err := r.Connect()
	if err != nil && !errors.Is(err, ErrSettingsUnknown) {
		// A first plan may come before the file that holds the credentials.
		return CannotConnect(err), nil
	}
	validator, ok := client.(app.Validator)
	if !ok {
		return nil, nil
	}
	redactor := r.redactor(given.Values, w.wanted, w.comparison.From)
	warnings, err := validator.Validate(ctx, app.Write{
		Ref: ref, Comparison: w.comparison, Change: w.change, Create: w.action == app.ActionCreate,
		Keys: w.wanted.Keys(), Secrets: given.Values,
	})
	for i, warning := range warnings {
		warnings[i].Detail = r.refusalOf(w.wanted, redactor, warning.Detail)
	}
	switch {
	case errors.Is(err, app.ErrStandIn):
		err = &Error{
			Summary: "Cannot deploy the stand-in of an imported app",
			Detail: "The platform does not show the definition of the app that was imported, and the configured one only stands in for it. " +
				"Put the app's real definition in the configuration, and apply that on its own first: it is taken for what runs, and restarts nothing.",
		}
	case err != nil:
		err = &Error{Summary: "The server refuses the definition of " + nameAtFault(strings.Join(w.wanted.Keys(), ","), err.Error()), Detail: r.refusalOf(w.wanted, redactor, err.Error())}
	}
	return warnings, err
}
