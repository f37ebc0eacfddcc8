package yarn

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

const (
	read        = "data.appdeploy_yarn_app.it"
	openModules = " --add-opens=java.base/java.util=ALL-UNNAMED --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED"
	flinkLog    = "rootLogger.level = INFO\nrootLogger.appenderRef.out.ref = Out\nappender.out.name = Out\nappender.out.type = Console\n" +
		"appender.out.layout.type = PatternLayout\nappender.out.layout.pattern = %d{yyyy-MM-dd HH:mm:ss,SSS} %-5p %c - %m%n\n"
)

// flinkJob returns a submission of the tests' Flink job as users write one by hand, with no application-type.
// edit may change the descriptors of the files that its workers get.
func (f *fixture) flinkJob(edit func(descriptors string) string, args ...string) string {
	flink, dir := cluster.Flink(f.t, programs.Flink), f.t.TempDir()
	options := f.yarn.JavaOptions() + openModules
	arguments, _ := json.Marshal(args)
	conf := fmt.Sprintf(`{execution.target: yarn-application, pipeline.jars: job.jar, "$internal.application.main": %s, "$internal.application.program-args": %s,
		jobmanager.memory.process.size: 1g, taskmanager.memory.process.size: 1728m, env.java.opts.all: %q, restart-strategy.type: fixed-delay,
		restart-strategy.fixed-delay.attempts: 1000, restart-strategy.fixed-delay.delay: 1s}`, flink.MainClass, arguments, options)
	jar, err := os.ReadFile(flink.Job)
	if err != nil {
		f.t.Fatal(err)
	}
	resources, descriptors := map[string]any{}, []string{}
	for _, file := range [][2]string{{"job.jar", string(jar)}, {"log4j.properties", flinkLog}, {"config.yaml", strings.ReplaceAll(conf, "\n\t\t", " ")}} {
		path := filepath.Join(dir, file[0])
		if err := os.WriteFile(path, []byte(file[1]), 0o600); err != nil {
			f.t.Fatal(err)
		}
		info, _ := os.Stat(path)
		resources[file[0]] = map[string]any{"resource": "file://" + path, "type": "FILE", "visibility": "APPLICATION", "size": info.Size(), "timestamp": info.ModTime().UnixMilli()}
		descriptors = append(descriptors, strings.ReplaceAll(fmt.Sprintf(`{"resourceKey":%q,"path":%q,"size":%d,"modificationTime":%d,"visibility":"APPLICATION","resourceType":"FILE"}`,
			file[0], "file://"+path, info.Size(), info.ModTime().UnixMilli()), `"`, `\"`))
	}
	classpath := ".:" + flink.Jars + "/*"
	submission, _ := json.Marshal(map[string]any{"application-name": f.name, "max-app-attempts": 1, "resource": map[string]int{"memory": 1024}, "am-container-spec": map[string]any{
		"local-resources": resources,
		"environment": map[string]string{
			"CLASSPATH": classpath + ":" + f.yarn.Classpath(), "_FLINK_CLASSPATH": classpath, "HADOOP_USER_NAME": f.yarn.User, "_FLINK_YARN_FILES": "file://" + dir + "/staging",
			"_CLIENT_HOME_DIR": "file://" + dir, "_FLINK_DIST_JAR": descriptors[0], "_CLIENT_SHIP_FILES": edit(strings.Join(descriptors[1:], ";")), "PASSWORD": "open-sesame",
		},
		"commands": []string{"$JAVA_HOME/bin/java -Xmx448m " + options + " -Dlog4j.configurationFile=file:log4j.properties " +
			"org.apache.flink.yarn.entrypoint.YarnApplicationClusterEntryPoint 1><LOG_DIR>/jobmanager.out 2><LOG_DIR>/jobmanager.err"},
	}})
	return string(submission)
}

func unchanged(text string) string { return text }

// reader returns a workspace that reads the fixture's application by its name.
func (f *fixture) reader() *fixture {
	reader := fixtureOn(f.t, f.yarn, "app")
	reader.Config(f.provider, fmt.Sprintf(`data "appdeploy_yarn_app" "it" { name = %q }`, f.name))
	return reader
}

// awaitRead reads until the application is no longer on its way to a state.
func (f *fixture) awaitRead(state, cause string, words ...string) tfcli.Status {
	f.t.Helper()
	cluster.Eventually(f.t, "a read of "+state+" "+cause, func() bool {
		f.Apply()
		status := f.Resource(read).Status
		return status.State == state && status.Cause == cause || status.Master.State == "failed" || status.Master.State == "finished"
	})
	return f.expectStatus(read, state, cause, words...)
}

func TestAFlinkJobInARestartLoop(t *testing.T) {
	f := newFixture(t)
	f.configure(job, f.flinkJob(unchanged, "throw", "no such topic for open-sesame"), patientWait)
	t.Log(f.ApplyFails("failed (error): 0 of 1", "java.lang.IllegalStateException: no such topic for $PASSWORD").ExpectNot("open-sesame").Errors())

	t.Log("a data source does not know the job's environment, and names only the exception's class")
	reader := f.reader()
	reader.awaitRead("failed", "error", "IllegalStateException", "withheld")
	if state := reader.Read("terraform.tfstate"); strings.Contains(state, "no such topic") {
		t.Errorf("the state has the app's words: %s", state)
	}
}

func TestFlinkWorkersThatNeverWork(t *testing.T) {
	cluster.Long(t)
	for name, test := range map[string]struct {
		edit func(string) string
		want string
	}{
		"exit without their settings": {func(files string) string { return strings.Split(files, ";")[0] }, "exited with code 31"},
		"are never launched":          {func(files string) string { return strings.ReplaceAll(files, `\"`, `"`) }, "has not launched a worker"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.configure(job, f.flinkJob(test.edit, "count"), `wait = { max_failures = 1 }`)
			t.Log(f.ApplyFails("failed (", "0 of 1 instances ready", test.want).Errors())
		})
	}
}

func TestAFlinkStreamStoppedFromOutside(t *testing.T) {
	cluster.Long(t)
	f := newFixture(t)
	f.configure(job, f.flinkJob(unchanged, "count"), quickWait)
	f.Apply().ExpectNot("Warning")
	status, id := f.expectStatus(job, "deployed", ""), f.Resource(job).ID
	f.expectEqual("expected and ready", []int{1, 1}, []int{status.Expected(), status.ReadyInstances})
	f.ExpectEmptyPlan()

	var record struct{ App struct{ AMRPCAddress string } }
	var overview struct{ Jobs []struct{ JID string } }
	f.yarn.Get("/ws/v1/cluster/apps/"+id, &record)
	f.yarn.Get("/proxy/"+id+"/jobs/overview", &overview)
	port := record.App.AMRPCAddress[strings.LastIndex(record.App.AMRPCAddress, ":"):]
	stop, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost"+port+"/jobs/"+overview.Jobs[0].JID+"/stop",
		strings.NewReader(`{"targetDirectory": "file://`+t.TempDir()+`", "triggerId": "`+overview.Jobs[0].JID+`"}`))
	answer, err := http.DefaultClient.Do(stop)
	if err != nil || answer.Body.Close() != nil || answer.StatusCode != http.StatusAccepted {
		t.Fatalf("the stop: %v %v", answer, err)
	}
	cluster.Eventually(t, "the stream to end", func() bool {
		// Flink keeps its master until someone has fetched the savepoint's location.
		f.yarn.Call(http.MethodGet, "/proxy/"+id+"/jobs/"+overview.Jobs[0].JID+"/savepoints/"+overview.Jobs[0].JID, "")
		return f.yarn.Application(id).FinalStatus == "SUCCEEDED" && f.yarn.Application(id).State == "FINISHED"
	})
	f.Apply().Expect("0 added, 0 changed, 0 destroyed").ExpectWarning("is stopped")
	f.expectStatus(job, "stopped", "")
	f.reader().awaitRead("stopped", "")
}

// sparkSubmit starts the tests' Spark job with Spark's own client.
func (f *fixture) sparkSubmit(arguments string, flags ...string) {
	spark, options := cluster.Spark(f.t, programs.Spark), f.yarn.JavaOptions()+openModules
	command := append(strings.Fields(options), "-cp", spark.Jars+"/*:"+f.yarn.ConfDir, "org.apache.spark.deploy.SparkSubmit",
		"--master", "yarn", "--deploy-mode", "cluster", "--name", f.name, "--class", spark.MainClass, "--num-executors", "1")
	for _, setting := range []string{
		"yarn.jars=local:" + spark.Jars + "/*", "yarn.submit.waitAppCompletion=false", "yarn.stagingDir=file://" + f.t.TempDir(), "yarn.maxAppAttempts=1",
		"driver.extraJavaOptions=" + options, "executor.extraJavaOptions=" + options, "executor.maxNumFailures=100",
	} {
		command = append(command, "--conf", "spark."+setting)
	}
	submit := exec.CommandContext(f.t.Context(), f.yarn.Java(), append(append(command, flags...), append([]string{spark.Job}, strings.Fields(arguments)...)...)...)
	submit.Env = append(os.Environ(), "HADOOP_CONF_DIR="+f.yarn.ConfDir, "HADOOP_USER_NAME="+f.yarn.User, "SPARK_HOME="+filepath.Dir(spark.Jars), "SPARK_LOCAL_IP=127.0.0.1")
	if output, err := submit.CombinedOutput(); err != nil {
		f.t.Fatalf("spark-submit: %v\n%s", err, output)
	}
}

func TestAStreamThatSparkSubmitStarted(t *testing.T) {
	f := newFixture(t)
	f.sparkSubmit("stream")
	reader := f.reader()
	status := reader.awaitRead("deployed", "")
	instances := reader.Resource(read).Instances
	f.expectEqual("expected, ready and instances", []any{1, 1, 1, "ready"}, []any{status.Expected(), status.ReadyInstances, len(instances), instances[0].State})
}

func TestSparkExecutorsKilledForMemory(t *testing.T) {
	cluster.Long(t)
	f := newFixture(t)
	f.sparkSubmit("hog")
	f.expectEqual("ready", 0, f.reader().awaitRead("failed", "out_of_memory").ReadyInstances)
}

func TestASparkDriverThatYARNStartsAgain(t *testing.T) {
	cluster.Long(t)
	f := newFixture(t)
	f.sparkSubmit("throw broken", "--conf", "spark.yarn.maxAppAttempts=2")
	f.reader().awaitRead("failed", "error", "after java.lang.IllegalStateException", "YARN has started it again")
}

// This test has a cluster of its own, since a request for the whole node would hold up the containers of others.
func TestSparkExecutorsThatDoNotFit(t *testing.T) {
	cluster.Long(t)
	f := fixtureOn(t, cluster.PrivateYARN(t, cluster.YARNOptions{}), "app")
	// The node has 64 GB, of which the driver takes more than is left beside this.
	f.sparkSubmit("stream", "--executor-memory", "63g", "--conf", "spark.executor.memoryOverhead=512m")
	f.reader().awaitRead("failed", "unschedulable", "1 of its 1 workers")
}

func TestMastersThatCannotStart(t *testing.T) {
	cluster.Long(t)
	f := newFixture(t)
	trace := `for i in $(seq 300); do echo "INFO filler line $i" >&2; done; ` +
		`printf 'Exception in thread "main" java.lang.IllegalStateException: no route to broker\n\tat a.B.c(B.java:1)\n' >&2; exit 1`
	// These options make the master look for its classes where there are none.
	noClasses := f.yarnfile(component("web", 1, sleep), `"configuration": {"properties": {"yarn.service.am.java.opts": "-Xmx64m -cp /absent"}}`)
	f.Config(f.provider, resource(job, script("bash -c 'echo "+encode(trace)+" | base64 -d | bash' 2><LOG_DIR>/stderr", "x")), resource(service, noClasses))
	failed := f.ApplyFails("Could not find or load main class", "IllegalStateException: no route to broker")
	t.Log(failed.Errors())
	status := f.expectStatus(job, "failed", "error")
	lines := strings.Split(status.Diagnostics, "\n")
	f.expectEqual("the exception, and how often", []any{"java.lang.IllegalStateException: no route to broker", 1}, []any{lines[2], strings.Count(status.Diagnostics, "no route to broker")})
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
