package crossplatform

import (
	"fmt"
	"os"
	"strings"

	"terraform-provider-appdeploy/internal/test/tfcli"
)

// The addresses of the actions that Action declares.
const (
	RestartAction = "action.appdeploy_restart.app"
	WaitAction    = "action.appdeploy_wait.app"
)

// Platform is the value of the argument of that name.
func (k Kind) Platform() string {
	switch {
	case k == Kubernetes:
		return "kubernetes"
	case k.OnMarathon():
		return "marathon"
	}
	return "yarn"
}

// ID is what an action finds the app by, also before it exists.
func (s *Stage) ID() string {
	if s.Kind == Kubernetes {
		return "Deployment/" + s.Kube().Namespace + "/web"
	}
	return s.Name()
}

// Action declares RestartAction or WaitAction in a file of its own. id is an HCL expression.
func (s *Stage) Action(address, id string, arguments ...string) {
	kind := strings.Split(address, ".")[1]
	s.Write(kind+".tf", fmt.Sprintf("action %q \"app\" {\nconfig {\nplatform = %q\nid = %s\n%s\n}\n}\n", kind, s.Kind.Platform(), id, strings.Join(arguments, "\n")))
}

// Invoke runs an action on the app with an id, and leaves the judging to the caller.
func (s *Stage) Invoke(address, id string, arguments ...string) tfcli.Result {
	s.t.Helper()
	s.Action(address, tfcli.Quote(id), arguments...)
	return s.StartApply("-invoke=" + address).Wait()
}

// WaitingDataSource is DataSource with more arguments.
func (s *Stage) WaitingDataSource(app App, arguments ...string) string {
	return strings.TrimSuffix(s.DataSource(app), "}\n") + strings.Join(arguments, "\n") + "\n}\n"
}

// BreakNewInstances makes each instance crash that starts from now on. Those that run stay healthy, except on Marathon's stand-in.
func (s *Stage) BreakNewInstances() {
	if running, is := s.platform.(interface{ doom() }); is {
		running.doom()
	} else {
		s.SetBroken(true)
	}
}

func (p program) doom() { p.check(os.WriteFile(p.path("doomed"), nil, 0o644)) }
