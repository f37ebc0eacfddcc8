package launcher_test

import (
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/flink"
	"terraform-provider-appdeploy/internal/platform/yarn/launcher"
	"terraform-provider-appdeploy/internal/platform/yarn/spark"
)

var (
	sparkFormat = launcher.Format{Engine: spark.Engine{}}
	flinkFormat = launcher.Format{Engine: flink.Engine{}}

	digests = `{"a.jar": "` + strings.Repeat("a", 64) + `", "copy/of-a.jar": "` + strings.Repeat("a", 64) + `", "b.jar": "` + strings.Repeat("b", 64) + `"}`
)

// normalize takes some keys as YAML in flow style, and gives the required ones a value if they have none.
func normalize(t *testing.T, format launcher.Format, keys string) (app.Spec, error) {
	t.Helper()
	for _, required := range []string{"name: job", "runtime: 'hdfs:///lib'", "jar: a.jar", "main_class: Main"} {
		if name, _, _ := strings.Cut(required, " "); !strings.Contains(" "+keys, " "+name) {
			keys = required + ", " + keys
		}
	}
	return parse(t, format, "{"+keys+"}", digests)
}

func parse(t *testing.T, format launcher.Format, text, digests string) (app.Spec, error) {
	t.Helper()
	documents, err := definition.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return format.Normalize(documents, digests, nil)
}

func TestWhatIsAChange(t *testing.T) {
	for _, c := range []struct {
		format launcher.Format
		a, b   string
		same   bool
	}{
		{sparkFormat, "conf: {spark.executor.memory: 1g}", "conf: {spark.executor.memory: 1024M}", true},
		{sparkFormat, "conf: {spark.driver.memory: 2048}", "conf: {spark.driver.memory: 2GB}", true},
		{sparkFormat, "conf: {spark.network.timeout: 120s}", "conf: {spark.network.timeout: 2m}", true},
		{sparkFormat, "conf: {spark.executor.instances: 2}", "conf: {spark.executor.instances: '2', spark.master: yarn}", true},
		{sparkFormat, "queue: root.default, args: [], env: {}", "runtime: 'hdfs:/lib/'", true},
		{sparkFormat, "jar: a.jar", "jar: copy/of-a.jar", true},
		{sparkFormat, "files: [a.jar, b.jar]", "files: [b.jar, a.jar]", true},
		{flinkFormat, "conf: {taskmanager.memory.process.size: 2 gb}", "conf: {taskmanager.memory.process.size: 2048m}", true},
		{flinkFormat, "conf: {execution.checkpointing.interval: 60 s}", "conf: {execution.checkpointing.interval: 1min}", true},
		{flinkFormat, "conf: {state.savepoints.dir: 'hdfs:///s'}", "conf: {execution.checkpointing.savepoint-dir: 'hdfs:///s'}", true},

		{sparkFormat, "jar: a.jar", "jar: b.jar", false},
		{sparkFormat, "files: [a.jar]", "files: [copy/of-a.jar]", false},
		{sparkFormat, "conf: {spark.executor.memory: 1g}", "conf: {spark.executor.memory: 1000m}", false},
		{sparkFormat, "conf: {spark.my.label: 1g}", "conf: {spark.my.label: 1024m}", false},
		{sparkFormat, "args: [1g]", "args: [1024m]", false},
		{sparkFormat, "args: [a, b]", "args: [b, a]", false},
		{sparkFormat, "args: [a, '']", "args: [a]", false},
		{flinkFormat, "env: {A: ''}", "env: {}", false},
	} {
		var normals []string
		for _, keys := range []string{c.a, c.b} {
			spec, err := normalize(t, c.format, keys)
			if err != nil {
				t.Fatalf("%s: %v", keys, err)
			}
			normal := definition.Canonical(spec.Objects[0].Normal)
			// Drift and imports are rendered from it, and then come without digests.
			if again, err := parse(t, c.format, normal, ""); err != nil || definition.Canonical(again.Objects[0].Normal) != normal {
				t.Errorf("%s does not normalize to itself: %v", normal, err)
			}
			normals = append(normals, normal)
		}
		if same := normals[0] == normals[1]; same != c.same {
			t.Errorf("want same = %t:\n%s\n%s", c.same, normals[0], normals[1])
		}
	}
}

func TestBadDefinitionsNameThePlace(t *testing.T) {
	for _, c := range []struct {
		format     launcher.Format
		keys, want string
	}{
		{sparkFormat, "name: ../other", "name"},
		{sparkFormat, "name: '..'", "name"},
		{sparkFormat, "runtime: lib", "runtime"},
		{sparkFormat, "jar: 's3a://bucket/a.jar'", "local path or an hdfs: URL"},
		{sparkFormat, "jar: 'sha256:../../x'", "local path or an hdfs: URL"},
		{sparkFormat, "jar: ((secret.a))", "cannot hold a secret"},
		{sparkFormat, "mainClass: Main", "mainClass"},
		{sparkFormat, "python: job.py", "only one"},
		{sparkFormat, "files: [a/x, b/x]", "another file"},
		{sparkFormat, "files: ['$(x)']", "files[0]"},
		{sparkFormat, "env: {'A;B': c}", "not the name of a variable"},
		{sparkFormat, "conf: {spark.jars: b.jar}", "use files"},
		{sparkFormat, "conf: {executor.memory: 1g}", "would ignore it"},
		{sparkFormat, "conf: {spark.driver.memory: lots}", "must be a size"},
		{sparkFormat, "conf: {spark.submit.deployMode: client}", "can only be cluster"},
		{flinkFormat, "conf: {jobmanager.memory.process.size: 256m}", "leaves the JobManager a heap"},
		{flinkFormat, "files: [config.yaml]", "put them in conf"},
		{flinkFormat, "jar: 'file:///a.jar'", "cannot be a file: URL"},
	} {
		if _, err := normalize(t, c.format, c.keys); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: want an error with %q, got %v", c.keys, c.want, err)
		}
	}
}

func TestOnlyANewNameReplacesAndOnlyFlinkLosesStateByIt(t *testing.T) {
	for format, losses := range map[launcher.Format]int{sparkFormat: 0, flinkFormat: 1} {
		from, _ := normalize(t, format, "")
		renamed, _ := normalize(t, format, "name: other")
		if change := format.Classify(app.Comparison{From: from, To: renamed}); change.Replace == "" || len(change.DataLoss) != losses {
			t.Errorf("a new name gives %+v", change)
		}
		if change := format.Classify(app.Comparison{From: from, To: from, Restart: "token"}); change.Replace != "" || change.Action() != app.ActionRestart {
			t.Errorf("a restart gives %+v", change)
		}
	}
}
