package submission

import (
	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/lazyregexp"
)

var _ app.Forecaster = Format{}

// engineName is looked for in all of a submission, since a script may start the engine's master.
var engineName = lazyregexp.New(`(?i)spark|flink`)

// Forecast leaves the components open: a job that has completed may list none. Only an engine's master says how many containers it wants.
func (Format) Forecast(spec app.Spec, wait app.Wait) *app.Forecast {
	hasEngine := engineName().MatchString(definition.Canonical(spec.Objects[0].Normal))
	forecast := &app.Forecast{Uncounted: !hasEngine, Endpoints: map[string]*app.Endpoint{}}
	switch {
	case wait.UntilCompleted:
		forecast.State = app.StateCompleted
	case hasEngine:
		// The wait also passes where no route leads to the engine's master, and the state is then unknown.
		return nil
	}
	return forecast
}
