// Package engineapps deploys Spark and Flink apps through Terraform, on real YARN and HDFS.
package engineapps

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	sparkApp = "appdeploy_spark_app.it"
	flinkApp = "appdeploy_flink_app.it"

	quickWait      = `wait = { stable_for = "1s" }`
	untilCompleted = `wait = { until = "completed" }`
	rollback       = "rollback_on_failure = true"

	// awkward has all that a shell, YARN, YAML or a properties file would act on.
	awkward = `a "b" 'c' $HOME ${X} $(id) ` + "`id`" + ` \n\\ {{PWD}} <LOG_DIR> <CPS> ;#=:,% é 😀` + "\nend"
)

// fixture is one test's user and workspace, with the job's jar in build/job.jar.
type fixture struct {
	*tfcli.Workspace
	t       *testing.T
	yarn    *cluster.YARNCluster
	hdfs    *cluster.HDFS
	address string
	// job is the definition.
	job map[string]any
	// provider is the provider block. Its WebHDFS endpoint counts hdfsWrites, and hands requests to intercept if that is set.
	provider   string
	hdfsWrites atomic.Int32
	intercept  atomic.Pointer[cluster.YARNInterceptor]
}

func newFixture(t *testing.T, yarn *cluster.YARNCluster, address string, engine cluster.Engine, conf map[string]string) *fixture {
	t.Helper()
	f := &fixture{Workspace: tfcli.New(t), t: t, yarn: yarn, hdfs: yarn.HDFS(), address: address}
	f.job = map[string]any{"name": "job", "runtime": "file://" + engine.Jars, "jar": "build/job.jar", "main_class": engine.MainClass, "conf": conf}
	f.Write("build/job.jar", readFile(t, engine.Job))
	upstream, err := url.Parse(f.hdfs.Endpoint)
	if err != nil {
		t.Fatal(err)
	}
	nameNode := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(upstream) },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			f.hdfsWrites.Add(1)
		}
		if intercept := f.intercept.Load(); intercept != nil {
			(*intercept)(w, r, nameNode)
			return
		}
		nameNode.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	f.provider = fmt.Sprintf("provider \"appdeploy\" {\n  yarn = { endpoints = [%q, %q], user = %q, webhdfs_endpoints = [%q], staging_dir = %q }\n}",
		yarn.Endpoints[0], yarn.Endpoints[1], yarn.User, server.URL, f.hdfs.URL+f.hdfs.Home)
	return f
}

// newSpark and newFlink have settings that make the engine small and quick to start.
func newSpark(t *testing.T, yarn *cluster.YARNCluster, version programs.PyPI) *fixture {
	t.Helper()
	return newFixture(t, yarn, sparkApp, cluster.Spark(t, version), map[string]string{
		"spark.executor.instances": "1", "spark.executor.memory": "1g", "spark.yarn.maxAppAttempts": "1",
		"spark.driver.extraJavaOptions": yarn.JavaOptions(), "spark.executor.extraJavaOptions": yarn.JavaOptions(),
	})
}

func newFlink(t *testing.T, yarn *cluster.YARNCluster, version programs.PyPI) *fixture {
	t.Helper()
	return newFixture(t, yarn, flinkApp, cluster.Flink(t, version), map[string]string{
		"env.java.opts.all": yarn.JavaOptions(), "jobmanager.memory.process.size": "1g",
	})
}

func (f *fixture) conf() map[string]string { return f.job["conf"].(map[string]string) }

// declare makes the job, with these arguments of its own, the whole configuration.
func (f *fixture) declare(args []string, arguments ...string) {
	f.job["args"] = args
	definition, _ := json.Marshal(f.job)
	kind, name, _ := strings.Cut(f.address, ".")
	f.Config(f.provider, fmt.Sprintf("resource %q %q {\n  definition = %s\n  %s\n}", kind, name, tfcli.Quote(string(definition)), strings.Join(arguments, "\n  ")))
}

// rebuild gives the jar other bytes. A zip is read from its end, so it still works.
func (f *fixture) rebuild() { f.Write("build/job.jar", "\n"+f.Read("build/job.jar")) }

// uploads returns the names of the uploaded files.
func (f *fixture) uploads() (names []string) {
	for _, file := range f.hdfs.Files(f.hdfs.Home) {
		if filepath.Base(filepath.Dir(file)) == "files" {
			names = append(names, filepath.Base(file))
		}
	}
	return names
}

func (f *fixture) live() []cluster.YARNApplication {
	return slices.DeleteFunc(f.yarn.Applications(), func(a cluster.YARNApplication) bool {
		return slices.Contains([]string{"FINISHED", "FAILED", "KILLED"}, a.State)
	})
}

// expectQuiet expects an apply that changes nothing, and sends no write to YARN or HDFS.
func (f *fixture) expectQuiet() {
	f.t.Helper()
	yarnWrites, hdfsWrites := len(f.yarn.Writes()), f.hdfsWrites.Load()
	f.Apply().Expect("0 added, 0 changed, 0 destroyed")
	f.expectEqual("the writes", []int{yarnWrites, int(hdfsWrites)}, []int{len(f.yarn.Writes()), int(f.hdfsWrites.Load())})
}

func (f *fixture) expectState(want string) {
	f.t.Helper()
	if status := f.Resource(f.address).Status; status.State != want {
		f.t.Fatalf("want %s, got %s", want, status)
	}
}

func (f *fixture) expectEqual(what string, want, got any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// eachVersion runs a test on the version that `make test` has, and as a long test on the other.
func eachVersion(t *testing.T, usual, other programs.PyPI, test func(t *testing.T, version programs.PyPI)) {
	t.Parallel()
	for version, long := range map[programs.PyPI]bool{usual: false, other: true} {
		t.Run(version.Version, func(t *testing.T) {
			if long {
				cluster.Long(t)
			}
			t.Parallel()
			test(t, version)
		})
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
