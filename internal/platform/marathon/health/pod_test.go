package health

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

func TestAPodIsJudgedByItsLaunches(t *testing.T) {
	const resident = `{"persistent": {}}`
	written := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		volume       string
		launch       int
		started, age time.Duration
		want         app.State
	}{
		"first launch":                   {"", 1, time.Second, time.Second, app.StateDeployed},
		"just relaunched":                {"", 2, time.Second, time.Second, app.StateFailed},
		"relaunched a while ago":         {"", 2, time.Second, time.Minute, app.StateDeployed},
		"resident, started by a restart": {resident, 7, time.Second, time.Second, app.StateDeployed},
		"resident, between two crashes":  {resident, 7, time.Hour, time.Second, app.StateFailed},
	} {
		var pod Pod
		text := fmt.Sprintf(`{"spec": {"id": "/p", "version": "%[1]s", "scaling": {"instances": 1}, "containers": [{"name": "web"}], "volumes": [%s]},
			"instances": [{"id": "p.instance-1", "status": "STABLE", "specReference": "/v2/pods/p::versions/%[1]s",
			"containers": [{"name": "web", "status": "TASK_RUNNING", "containerId": "p.instance-1.web.%[3]d", "statusSince": "%s"}]}]}`,
			Stamp{written}, test.volume, test.launch, Stamp{written.Add(test.started)})
		if err := json.Unmarshal([]byte(text), &pod); err != nil {
			t.Fatal(err)
		}
		view := View{App: pod.App(nil, func(Stamp) bool { return false }), Now: written.Add(test.started + test.age)}
		if got := view.Component().State(); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
