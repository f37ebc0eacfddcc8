package inprocess

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/test/fakeplatform"
	"terraform-provider-appdeploy/internal/test/history"
)

type workspace struct {
	*terraform
	platform *fakeplatform.Server
	state    instance
	// The rest is the latest plan.
	action          string
	refreshed       instance
	config, planned tftypes.Value
}

func (w *workspace) configure(config history.Config) tftypes.Value {
	return parse(must(json.Marshal(struct {
		Definition    string            `json:"definition"`
		Rollback      bool              `json:"rollback_on_failure,omitempty"`
		Redeploy      bool              `json:"redeploy_on_failure,omitempty"`
		AllowDataLoss bool              `json:"allow_data_loss,omitempty"`
		Secrets       map[string]string `json:"secrets_wo"`
		Version       int               `json:"secrets_wo_version"`
	}{
		render(config.Objects), config.Rollback, config.Redeploy, config.AllowDataLoss,
		map[string]string{history.SecretName: config.Secret}, config.SecretVersion,
	})), w.null.Type())
}

func (w *workspace) Plan(config history.Config, options history.Options) history.Plan {
	w.begin()
	w.config = w.configure(config)
	if options.ImportID != "" {
		w.refreshed = w.importState(options.ImportID)
	} else {
		w.refreshed = w.refresh(w.state)
	}
	if w.failed() {
		return history.Plan{Output: w.output}
	}
	prior := w.refreshed
	if prior.tainted {
		prior = instance{value: w.null}
	}
	planned, replace := w.plan(prior, w.config)
	switch {
	case w.failed():
		return history.Plan{Output: w.output}
	case w.refreshed.value.IsNull():
		w.action = "create"
	case w.refreshed.tainted:
		w.action = "replace"
	case replace || options.Replace:
		w.action = "replace"
		planned, _ = w.plan(instance{value: w.null, private: planned.private}, w.config)
	case same(planned.value, prior.value):
		w.action = "no-op"
	default:
		w.action = "update"
	}
	w.planned = planned.value
	plan := history.Plan{Output: w.outputWith(w.refreshed, planned), Terraform: w.action}
	if w.action != "no-op" {
		var change struct {
			Action  string
			Objects map[string]string
		}
		err := json.Unmarshal(toJSON(attributes(planned.value)["last_change"]), &change)
		plan.Action, plan.Objects = must(change.Action, err), change.Objects
	}
	return plan
}

func (w *workspace) outputWith(instances ...instance) history.Output {
	output := w.output
	for _, saved := range instances {
		if !saved.value.IsNull() {
			values := attributes(saved.value)
			output.Statuses = append(output.Statuses, string(toJSON(values["status"])), string(toJSON(values["last_change"])))
			output.Files = append(output.Files, string(toJSON(saved.value)), string(saved.private))
		}
	}
	return output
}

// Apply counts each read and write of the platform as a point.
func (w *workspace) Apply(stop history.Interruption) history.Result {
	w.begin()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	point, killed := 0, false
	w.platform.Fault = func(string) error {
		if point++; point == stop.Point {
			killed = stop.Signal == history.Kill
			cancel()
			return ctx.Err()
		}
		if killed {
			return errors.New("the process is dead")
		}
		return nil
	}
	defer func() { w.platform.Fault = nil }()
	save := func(saved instance) {
		if !killed {
			w.state = saved
		}
	}
	switch w.action {
	case "no-op":
		save(w.refreshed)
	case "replace":
		if save(w.deleteForReplace(ctx, w.refreshed)); !w.failed() && ctx.Err() == nil {
			save(w.write(ctx, w.state, w.config, w.planned))
		}
	default:
		save(w.write(ctx, w.refreshed, w.config, w.planned))
	}
	if killed {
		w.output = history.Output{}
	}
	return history.Result{Output: w.outputWith(w.state), Green: !w.failed() && ctx.Err() == nil, Interrupted: ctx.Err() != nil}
}

func (w *workspace) ID() string {
	if w.state.value.IsNull() {
		return ""
	}
	return as[string](attributes(w.state.value)["id"])
}

func (w *workspace) SetTainted(tainted bool) { w.state.tainted = tainted }

func (w *workspace) Forget() { w.state = instance{value: w.null} }

func (w *workspace) Import(id string) history.Output {
	w.begin()
	w.state = w.importState(id)
	return w.outputWith(w.state)
}
