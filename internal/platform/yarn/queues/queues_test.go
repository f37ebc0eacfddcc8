package queues

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

func TestOnlyWhatIsCertainIsRefused(t *testing.T) {
	const leaf = `"type": "capacitySchedulerLeafQueueInfo", "state": "RUNNING"`
	acl := func(list string) string {
		return fmt.Sprintf(`"queueAcls": {"queueAcl": [{"accessType": "SUBMIT_APP", "accessControlList": %q}]}`, list)
	}
	var root yarnapi.Queue
	err := json.Unmarshal([]byte(`{"queueName": "root", `+acl(" ")+`, "queues": {"queue": [
		{"queueName": "own", `+leaf+`, `+acl("bob,ann")+`},
		{"queueName": "others", `+leaf+`, `+acl("bob,anna")+`},
		{"queueName": "group", `+leaf+`, `+acl("bob ops")+`},
		{"queueName": "untold", `+leaf+`},
		{"queueName": "a", `+acl("*")+`, "queues": {"queue": {"queueName": "etl", `+leaf+`, `+acl(" ")+`}}},
		{"queueName": "b", "queues": {"queue": [{"queueName": "etl", `+leaf+`}]}},
		{"queueName": "users", "autoCreateChildQueueEnabled": true}]}}`), &root)
	if err != nil {
		t.Fatal(err)
	}
	for queue, want := range map[string]string{
		"own": "", "group": "", "untold": "", "root.a.etl": "", "root.users.new": "", "users.new": "", "ann": "",
		"others": "do not let ann", "etl": "may be root.a.etl or root.b.etl", "users": "parent queue", "root.a.new": "no queue named", "Own": "no queue named",
	} {
		err := Request{User: "ann", Queue: queue}.CheckQueue(root, func() bool { return true })
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", queue, err, want)
		}
	}
	if err := (Request{User: "ann", Queue: "others"}).CheckQueue(root, func() bool { return false }); err != nil {
		t.Errorf("with ACLs switched off: %v", err)
	}
	if err := (Request{Queue: "new"}).CheckQueue(yarnapi.Queue{}, nil); err != nil {
		t.Errorf("under another scheduler: %v", err)
	}
}

func TestAPlacementRuleIsNoMove(t *testing.T) {
	var p Placement
	in := func(id, queue string) *yarnapi.Application {
		return &yarnapi.Application{ID: id, State: yarnapi.StateRunning, Queue: queue}
	}
	for i, step := range []struct {
		application    *yarnapi.Application
		declared, want string
	}{
		{in("1", "root.users.ann"), "", ""},
		{in("1", "root.teams.etl"), "", "root.teams.etl"},
		{in("1", "root.teams.etl"), "etl", "etl"},
		{nil, "", "root.teams.etl"},
		{in("2", "root.users.ann"), "etl", ""},
	} {
		p.Observe(step.application, "")
		got := p.LiveQueue(step.declared)
		if got != step.want {
			t.Errorf("step %d: got %q with %+v, want %q", i, got, p, step.want)
		}
		changes := []definition.Difference{{Path: definition.Fields("queue"), From: got, To: step.declared}}
		if others, moves := p.Split(changes); got != step.declared && (len(others) > 0 || moves != (step.application != nil)) {
			t.Errorf("step %d: the way back is %v, moves: %t", i, others, moves)
		}
	}
	if target, known := p.Target("default"); target != "root.users.ann" || !known {
		t.Errorf("the default queue leads to %s", target)
	}
}
