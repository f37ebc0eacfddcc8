package launcher

import "terraform-provider-appdeploy/internal/app"

var _ app.Predictor = Format{}

// Effects gives no reasons: the app is one object, and every changed field submits it again.
func (f Format) Effects(comparison app.Comparison, change app.Change, wait app.Wait) map[string]app.Effect {
	// The job's own code may say how many workers it wants, and one that ends before its master was asked lists none.
	effect := app.Effect{Status: app.ChangesCounts, Endpoint: app.Unchanged, ReplacesMaster: true, MasterKeeps: []string{"final_status", "user"}}
	switch _, stateful := f.Engine.(Stateful); {
	case wait.UntilCompleted:
	case stateful:
		// A stream that ends has been stopped, which fails the wait.
		effect.Component = app.Present
	default:
		effect.Status = app.MayComplete
	}
	effects := map[string]app.Effect{}
	for key := range change.Objects {
		if from, _ := comparison.From.Find(key); from.Normal["queue"] == comparison.To.Objects[0].Normal["queue"] {
			effect.MasterKeeps = append(effect.MasterKeeps, "queue")
		}
		effects[key] = effect
	}
	return effects
}
