package crossplatform

import (
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// example sets up a folder of examples, as it is, for a new Marathon stand-in.
func example(t *testing.T, folder string) (*tfcli.Workspace, *marathonstandin.Server) {
	t.Parallel()
	server := marathonstandin.New(t, marathonstandin.Options{})
	w := tfcli.New(t, tfcli.WithEnv("MARATHON_URL", server.URL()))
	w.Remove("versions.tf")
	w.CopyDir(filepath.Join(tfcli.Checkout(t), "examples", folder), ".")
	return w, server
}

// crash makes a running app crash-loop, and returns once it has.
func crash(t *testing.T, server *marathonstandin.Server, id string) {
	launches := server.Launches(id)
	server.Script(id, "exit 1")
	cluster.Eventually(t, id+" to crash again", func() bool { return server.Launches(id) > launches && len(server.TaskIDs(id)) == 0 })
}

func TestACheckOnlyWarns(t *testing.T) {
	w, server := example(t, "gates/check")
	w.Apply()
	w.ExpectEmptyPlan().ExpectNot("Check block")
	crash(t, server, "/shop/web")
	w.ExpectEmptyPlan().ExpectWarning("Check block assertion failed", "Command exited with status 1")
}

func TestAPreconditionHoldsBackARelease(t *testing.T) {
	w, server := example(t, "gates/precondition")
	w.ApplyFails("The database is undeployed")
	server.Do(http.MethodPost, "/v2/apps", `{"id": "/shop/database", "cmd": "database"}`)
	cluster.Eventually(t, "the database to run", func() bool { return len(server.TaskIDs("/shop/database")) == 1 })
	w.Apply()

	crash(t, server, "/shop/database")
	writes := len(server.Writes())
	w.Setenv("TF_VAR_command", "next-release")
	w.ApplyFails("The database is failed", "Command exited with status 1")
	if late := server.Writes()[writes:]; len(late) > 0 {
		t.Errorf("the refused release wrote %v", late)
	}
}

func TestAPostconditionLetsOnlyTheFixThrough(t *testing.T) {
	w, server := example(t, "gates/postcondition")
	w.Apply()
	crash(t, server, "/shop/web")
	w.PlanFails("postcondition failed", "Command exited with status 1")
	w.Setenv("TF_VAR_command", "fixed")
	w.Plan().ExpectAction("appdeploy_marathon_app.web", "restart")
	server.Script("/shop/web", "")
	w.Apply(tfcli.PlanFile)
}

// The stand-in has three agents, and each takes one member.
func TestQuorumThenPeers(t *testing.T) {
	w, _ := example(t, "quorum")
	var missing int
	var peers []string
	w.Apply("-var=members=5")
	w.Output("missing_members", &missing)
	w.Output("peers", &peers)
	if missing != 2 || len(peers) != 0 {
		t.Fatalf("with 3 of 5 members: %d missing, and the peers %v", missing, peers)
	}

	w.Apply("-var=members=3")
	w.Output("missing_members", &missing)
	w.Output("peers", &peers)
	if missing != 0 || len(slices.Compact(peers)) != 3 {
		t.Fatalf("with all 3 members: %d missing, and the peers %v", missing, peers)
	}
	w.ExpectEmptyPlan("-var=members=3")
}
