package tfcli

// Apply applies the configuration, or the saved plan that args name, and expects success.
func (w *Workspace) Apply(args ...string) Result {
	w.t.Helper()
	return w.StartApply(args...).Wait().ExpectExit(0)
}

// ApplyFails expects the apply to fail, with each of the texts in its errors.
func (w *Workspace) ApplyFails(texts ...string) Result {
	w.t.Helper()
	return w.StartApply().Wait().ExpectExit(1).ExpectError(texts...)
}

// PlanFails expects the plan to fail, with each of the texts in its errors.
func (w *Workspace) PlanFails(texts ...string) Result {
	w.t.Helper()
	return w.Run("plan").ExpectExit(1).ExpectError(texts...)
}

// ExpectEmptyPlan expects a plan that changes nothing.
func (w *Workspace) ExpectEmptyPlan(args ...string) Result {
	w.t.Helper()
	return w.Run(append([]string{"plan", "-detailed-exitcode"}, args...)...).ExpectExit(0)
}

// Refresh saves what the platforms say now in the state.
func (w *Workspace) Refresh() Result {
	w.t.Helper()
	return w.Apply("-refresh-only")
}

// Import adopts an app.
func (w *Workspace) Import(address, id string) Result {
	w.t.Helper()
	return w.Run("import", address, id).ExpectExit(0)
}

// Destroy removes everything in the state.
func (w *Workspace) Destroy(args ...string) Result {
	w.t.Helper()
	return w.Apply(append([]string{"-destroy"}, args...)...)
}

// GetModules does the one part of init that a configuration with local modules needs.
func (w *Workspace) GetModules() {
	w.t.Helper()
	w.Run("get").ExpectExit(0)
}
