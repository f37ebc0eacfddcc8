package kubernetes

import "testing"

// Many charts write the strategy's type, and the server then adds no partition.
func TestFixedStatefulSetGetsPastAPodWithoutANode(t *testing.T) {
	s := newSite(t)
	db := workload{kind: "StatefulSet", name: "db", spec: "serviceName: db, updateStrategy: {type: RollingUpdate}", pod: "nodeSelector: {absent: node}"}
	s.configure(db.String(), `wait = { enabled = false }`)
	s.tf.Apply()
	s.Kubectl("wait", "statefulset/db", "--for=jsonpath={.status.currentReplicas}=1", "--timeout=2m")

	db.pod = ""
	s.change("restart", db.String(), quickWait, `timeouts = { update = "90s" }`)
	s.tf.ExpectEmptyPlan()
	db.spec = "serviceName: db, updateStrategy: {type: OnDelete}"
	s.change("update", db.String(), quickWait)
}
