package faults

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// Each name would, as part of a URL, reach the app that exists or another route. As text it names nothing.
func TestOddNamesStayText(t *testing.T) {
	crossplatform.Each(t, crossplatform.Platforms, func(t *testing.T, kind crossplatform.Kind) {
		if kind == crossplatform.YARNService {
			cluster.Long(t)
		}
		s := crossplatform.New(t, kind)
		app := serving(0, "1")
		s.Deploy(app)
		name := s.Name()
		escaped := fmt.Sprintf("%s%%%x", name[:len(name)-1], name[len(name)-1])
		names := []string{name + "?x=1", name + "#x", escaped, name + "/tasks", name + "/components", name + " x", name + ",x=y", "..", "*", "%"}
		lookUp := func() tfcli.Result {
			parts := []string{s.Block("app", app, crossplatform.QuickWait)}
			for i, odd := range names {
				parts = append(parts, s.Lookup(fmt.Sprint("odd", i), app, odd))
			}
			s.Config(parts...)
			return s.StartApply("-refresh-only").Wait()
		}
		// A platform may refuse a name that none of its apps can have.
		if refusals := strings.Join(lookUp().Errors(), "\n"); refusals != "" {
			names = slices.DeleteFunc(names, func(odd string) bool {
				return strings.Contains(refusals, strconv.Quote(odd)+" is not a valid") || strings.Contains(refusals, "invalid resource name "+strconv.Quote(odd))
			})
			lookUp().ExpectExit(0)
		}
		for i, odd := range names {
			if status := s.Resource(fmt.Sprint(strings.TrimSuffix(s.DataAddress, "app"), "odd", i)).Status; status.State != "undeployed" {
				t.Errorf("%q has the status %s", odd, status)
			}
		}
	})
}

func TestAnEndlessAnswerIsCutShort(t *testing.T) {
	crossplatform.EachInFull(t, crossplatform.Platforms, func(t *testing.T, kind crossplatform.Kind) {
		s := crossplatform.New(t, kind)
		s.Config(s.DataSource(serving(1, "1")))
		s.Proxy.Break(faultproxy.Rule{Fault: faultproxy.Endless, Times: faultproxy.Forever})
		if peak := s.PlanFails().PeakMemory; peak > 2<<30 {
			t.Errorf("the plan took %d MiB", peak>>20)
		}
	})
}
