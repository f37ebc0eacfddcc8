package yarn

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
)

// This cluster is set up as many are in production: Kerberos, two ResourceManagers, and upgrades left off.
// Starting one is costly, so one test takes it through everything.
func TestAClusterWithKerberosThatFailsOver(t *testing.T) {
	t.Parallel()
	const history = 2
	f := fixtureOn(t, cluster.PrivateYARN(t, cluster.YARNOptions{Kerberos: true, NoUpgrades: true, History: history}), "app")
	signIn := f.yarn.Kerberos()
	f.configure(service, f.yarnfile(component("web", 1, sleep)))
	f.ApplyFails("HTTP 401")

	t.Log("with a keytab, while the active ResourceManager is killed")
	f.provider = fmt.Sprintf(`provider "appdeploy" {
		yarn = { endpoints = [%q, %q], kerberos = { principal = %q, keytab_path = %q, config_path = %q } }
	}`, f.yarn.Direct[0], f.yarn.Direct[1], signIn.Principal, signIn.KeytabPath, signIn.ConfigPath)
	// The service cannot become ready before the failover is over.
	var probed, failedOver atomic.Bool
	probe := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if probed.Store(true); !failedOver.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(probe.Close)
	components := component("web", 1, sleep, `"readiness_check": {"type": "HTTP", "properties": {"url": "`+probe.URL+`"}}`)
	f.configure(service, f.yarnfile(components), quickWait)
	apply := f.StartApply()
	cluster.Eventually(t, "the first readiness check", probed.Load)
	processes := f.yarn.Processes(f.name)
	f.yarn.FailOver()
	failedOver.Store(true)
	apply.Wait().ExpectExit(0)
	f.expectStatus(service, "deployed", "")

	t.Log("with nothing but HADOOP_CONF_DIR and a ticket cache")
	f.provider = ""
	f.Setenv("HADOOP_CONF_DIR", f.yarn.ConfDir)
	// As on RHEL 9, the realm is in a folder of snippets, and one value is no boolean.
	snippets := t.TempDir()
	if err := os.Symlink(signIn.ConfigPath, filepath.Join(snippets, "site.conf")); err != nil {
		t.Fatal(err)
	}
	f.Write("krb5.conf", "includedir "+snippets+"/\n[libdefaults]\n  dns_canonicalize_hostname = fallback\n  qualify_shortname = \"\"\n[realms]\n[domain_realm]\n")
	f.Setenv("KRB5_CONFIG", "krb5.conf")
	f.Setenv("KRB5CCNAME", "FILE:"+signIn.CCachePath)
	f.configure(service, f.yarnfile(components), quickWait)
	f.ExpectEmptyPlan().ExpectNot("Warning")
	f.expectEqual("the processes", processes, f.yarn.Processes(f.name))

	t.Log("without upgrades, a command is a replace and a restart a new launch")
	definition := f.yarnfile(strings.Replace(components, sleep, "sleep 8888", 1))
	f.configure(service, definition, quickWait)
	f.replace(service, "upgrades switched off")
	id := f.applicationID()
	f.configure(service, definition, quickWait, `restart_triggers = { run = "2" }`)
	f.Plan().ExpectAction(service, "restart")
	submission := f.yarn.Job("batch", "true")
	f.Config(resource(service, definition, quickWait, `restart_triggers = { run = "2" }`), resource(job, submission, untilCompleted))
	f.Apply()
	f.expectStatus(job, "completed", "")
	if f.applicationID() == id {
		t.Fatal("the service has not restarted")
	}

	t.Log("once the ResourceManager has forgotten both")
	id, jobID := f.applicationID(), f.Resource(job).ID
	f.yarn.Kill(id, "")
	cluster.Eventually(t, "both to be forgotten", func() bool {
		f.yarn.SubmitRejected()
		return f.yarn.Application(id).State == "" && f.yarn.Application(jobID).State == ""
	})
	f.Apply().Expect("0 added, 0 changed, 0 destroyed").ExpectWarning("has forgotten "+id, "redeploy_on_failure")
	f.expectEqual("expected", 1, f.expectStatus(service, "unknown", "", "has forgotten "+id).Expected())
	f.expectEqual("the job", jobID, f.expectStatus(job, "completed", "").Master.ID)

	if !cluster.Full() {
		return
	}
	t.Log("on request the service runs again, and the job does not")
	f.Config(resource(service, definition, quickWait, `restart_triggers = { run = "2" }`, redeploy), resource(job, submission, untilCompleted, redeploy))
	f.Apply().Expect("0 added, 2 changed, 0 destroyed")
	f.expectStatus(service, "deployed", "")
	f.Destroy()
}
