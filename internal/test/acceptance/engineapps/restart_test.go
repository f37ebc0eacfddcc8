package engineapps

import (
	"fmt"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

func TestAFlinkJobKeepsItsCountOverARestartByAction(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	c := newCounter(t, programs.Flink)
	c.change()
	c.Apply()
	uploads := c.uploads()

	c.Write("action.tf", fmt.Sprintf("action \"appdeploy_restart\" \"it\" {\nconfig {\nplatform = \"yarn\"\nid = %s.id\n%s\n}\n}", flinkApp, quickWait))
	c.Apply("-invoke=action.appdeploy_restart.it").ExpectNot("without a new savepoint")
	c.expectCountKept(2)
	c.expectEqual("the uploads", uploads, c.uploads())
	c.expectQuiet()

	t.Log("the resource holds the new application")
	c.change()
	c.Apply().ExpectNot("without a new savepoint")
	c.expectCountKept(3)
}
