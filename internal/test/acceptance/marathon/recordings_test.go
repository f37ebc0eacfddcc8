package marathon

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// The package marathon checks these pairs on every run, without Terraform, which takes minutes over them.
func TestPlansSayWhatARealMarathonDid(t *testing.T) {
	cluster.Long(t)
	text, err := os.ReadFile(filepath.Join(tfcli.Checkout(t), "../shared/recordings/marathon/changes.jsonl"))
	if err != nil {
		t.Skipf("the recordings of a real Marathon are not beside the checkout: %v", err)
	}
	t.Parallel()
	for line := range bytes.Lines(text) {
		var pair struct {
			Name, Query, Verdict string
			Create, Body         json.RawMessage
		}
		if err := json.Unmarshal(line, &pair); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(pair.Query, "partialUpdate=false") || pair.Verdict == "refused" || pair.Name == "id-in-body-differs" {
			continue
		}
		t.Run(pair.Name, func(t *testing.T) {
			s := standIn(t, marathonstandin.Options{})
			const noWait = `wait = { enabled = false }`
			s.define(string(pair.Create), noWait)
			s.Apply()
			s.define(string(pair.Body), noWait)
			// Marathon restarts the latter on unchanged JSON.
			if pair.Verdict == "none" || strings.HasPrefix(pair.Name, "health-without-index-") {
				s.ExpectEmptyPlan()
			} else {
				s.Plan().ExpectAction(address, pair.Verdict)
			}
		})
	}
}
