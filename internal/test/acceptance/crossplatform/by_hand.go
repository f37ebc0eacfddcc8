package crossplatform

import (
	"fmt"
	"net/http"
	"strings"

	"terraform-provider-appdeploy/internal/test/cluster"
)

// Kube is the test's share of the cluster, on a Kubernetes stage.
func (s *Stage) Kube() *cluster.Kube {
	p, ok := s.platform.(*kubernetes)
	if !ok {
		s.t.Fatalf("%s is not on Kubernetes", s.Kind)
	}
	return p.cluster
}

// YARN is the test's share of the cluster, on a stage for a YARN service or job.
func (s *Stage) YARN() *cluster.YARNCluster {
	switch p := s.platform.(type) {
	case yarnJob:
		return p.cluster
	case yarnService:
		return p.cluster
	}
	s.t.Fatalf("%s is not on YARN", s.Kind)
	return nil
}

// BlockWith is Block for a definition of the test's own, given as an HCL expression.
func (s *Stage) BlockWith(name, expression string, arguments ...string) string {
	return fmt.Sprintf("resource %q %q {\ndefinition = %s\n%s\n%s\n}\n",
		string(s.Kind), name, expression, s.platform.arguments(), strings.Join(arguments, "\n"))
}

// ReleaseByHand changes the running app's release with the platform's own tools, and returns once it has started.
// The app must differ from what runs in its Release alone.
func (s *Stage) ReleaseByHand(app App) {
	s.t.Helper()
	switch p := s.platform.(type) {
	case *kubernetes:
		p.cluster.Kubectl("patch", "configmap", "web", "--patch", fmt.Sprintf(`{"data": {"RELEASE": %q}}`, app.Release))
		p.cluster.Kubectl("rollout", "restart", "deployment/web")
		p.cluster.Kubectl("rollout", "status", "deployment/web", "--timeout=2m")
	case *marathon:
		p.send(http.MethodPut, p.definition(app))
		cluster.Eventually(s.t, "the deployment to end", func() bool {
			_, deployments := p.server.Do(http.MethodGet, "/v2/deployments", "")
			return strings.TrimSpace(deployments) == "[]"
		})
	case yarnService:
		upgrade := strings.Replace(p.definition(app), `"version": "1"`, `"version": "by-hand", "state": "EXPRESS_UPGRADING"`, 1)
		p.cluster.Send(http.MethodPut, p.url(), upgrade)
		cluster.Eventually(s.t, "the upgrade to end", func() bool {
			service, _ := p.cluster.Service(p.name)
			return service.State == "STABLE" && service.Version == "by-hand"
		})
	default:
		s.t.Fatal("a job cannot be changed")
	}
	s.Await("the release to start", func(seen Sighting) bool { return seen.Release == app.Release && seen.Running == app.Instances })
}

// StoredRelease is the release that the platform would give a new instance. After a rollback it can differ from that of
// the latest start, since an old instance may have run all along.
func (s *Stage) StoredRelease() string {
	s.t.Helper()
	switch p := s.platform.(type) {
	case *kubernetes:
		var configMap struct{ Data struct{ Release string } }
		p.cluster.Get(p.paths()[1], &configMap)
		return configMap.Data.Release
	case yarnService:
		var service struct {
			Components []struct {
				Configuration struct{ Env struct{ Release string } }
			}
		}
		// A master shows the old Yarnfile until an upgrade has ended, though it starts instances from the new one.
		if strings.Contains(p.cluster.AwaitMaster(p.name).State, "UPGRADING") {
			break
		}
		p.cluster.Get(p.url(), &service)
		return service.Components[0].Configuration.Env.Release
	}
	return s.See().Release
}
