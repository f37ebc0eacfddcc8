package app

// Headline is the first line of the status's diagnostics: the state, the cause and the counts. It reads no outside text.
func (f Facts) Headline() string {
	status := Status{State: f.State(), Components: map[string]ComponentStatus{}}
	status.count(f)
	if !status.State.Healthy() {
		status.Cause = causeOf(status.State, f.Master, f.RankedProblems())
	}
	return headline(status)
}
