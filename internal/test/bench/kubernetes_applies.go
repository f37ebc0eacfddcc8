package main

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

func (b *bench) oneChange() {
	release := 1
	b.compare(fmt.Sprintf("Apply, one of %d apps changed", b.apps), b.deployedFleets(), func(f *fleet) sample {
		release++
		f.set("first_app_release", strconv.Itoa(release))
		return f.apply("0 added, 1 changed, 0 destroyed")
	})
}

// undeployed names the contenders for a scenario in which each run makes its own fleet.
func undeployed(contenders ...contender) []*fleet {
	fleets := make([]*fleet, len(contenders))
	for i, c := range contenders {
		fleets[i] = &fleet{contender: c}
	}
	return fleets
}

func (b *bench) firstApply() {
	b.slow().compare(fmt.Sprintf("First apply, %d apps", b.apps), undeployed(b.contenders()...), func(f *fleet) sample {
		return b.kubernetesFleet(f.contender, b.apps).apply(fmt.Sprintf("%d added", b.apps))
	})
}

func (b *bench) crashLoop() {
	// HashiCorp's resources wait out their timeout of ten minutes, which the benchmark has no time for.
	const patience = 30 * time.Second
	const lastWords = "no database"
	b.slow().apart(func(b *bench) {
		b.compare("Report a crash loop", undeployed(b.contenders()...), func(f *fleet) sample {
			f = b.kubernetesFleet(f.contender, 1)
			f.set("replicas", "1")
			// The words are split so that the plan, which quotes the command, does not hold them.
			f.set("command", "echo no data''base; exit 3")
			var result tfcli.Result
			s := f.observe(func() tfcli.Result {
				apply := f.StartApply()
				defer time.AfterFunc(patience, apply.Kill).Stop() // kubernetes_manifest waits on after Ctrl-C.
				result = apply.Wait()
				return result
			})
			switch {
			case result.ExitCode == 0:
				s.note = "reported success"
			case s.took >= patience:
				s.note = "still waiting when stopped by the benchmark"
			case strings.Contains(result.Text(), lastWords):
				s.note = "quotes the container's last words"
			}
			return s
		})
	})
}

func (b *bench) parallelWaits() {
	const stableFor = 5 * time.Second // The provider's default.
	for _, apps := range []int{1, 50} {
		b.compare(fmt.Sprintf("First apply with waits, %d at once", apps), undeployed(ours), func(*fleet) sample {
			f := b.kubernetesFleet(ours, apps)
			f.set("replicas", "1")
			var lag time.Duration
			s := f.observe(func() tfcli.Result {
				apply := f.StartApply("-parallelism=50")
				ready := f.awaitReady(apps, apply.Done())
				result := apply.Wait().ExpectExit(0)
				lag = time.Since(ready) - stableFor
				return result
			})
			s.note = fmt.Sprintf("ended %.1f s after the last app was ready for `stable_for`", lag.Seconds())
			f.kube.Send(http.MethodDelete, "/apis/apps/v1/namespaces/"+f.kube.Namespace+"/deployments", "")
			cluster.Eventually(b.t, "the pods to go", func() bool {
				var pods struct{ Items []struct{} }
				f.kube.Get("/api/v1/namespaces/"+f.kube.Namespace+"/pods", &pods)
				return len(pods.Items) == 0
			})
			return s
		})
	}
}

// awaitReady returns when that many of the fleet's Deployments were first seen ready, or when the apply ended.
func (f *fleet) awaitReady(apps int, ended <-chan struct{}) time.Time {
	for {
		var deployments struct {
			Items []struct{ Status struct{ ReadyReplicas int } }
		}
		f.kube.Get("/apis/apps/v1/namespaces/"+f.kube.Namespace+"/deployments", &deployments)
		ready := 0
		for _, deployment := range deployments.Items {
			ready += deployment.Status.ReadyReplicas
		}
		if ready == apps {
			return time.Now()
		}
		select {
		case <-ended:
			return time.Now()
		case <-time.After(100 * time.Millisecond):
		}
	}
}
