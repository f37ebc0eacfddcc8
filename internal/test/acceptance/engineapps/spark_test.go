package engineapps

import (
	"archive/tar"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

func TestASparkBatchJob(t *testing.T) {
	eachVersion(t, programs.Spark, programs.Spark3, func(t *testing.T, version programs.PyPI) {
		f := newSpark(t, cluster.YARN(t), version)
		echo := filepath.Join(t.TempDir(), "echo")
		f.Write("conf/note.txt", "a note")
		f.job["files"], f.job["env"], f.conf()["spark.test.text"] = []string{"conf/note.txt"}, map[string]string{"TEXT": awkward}, awkward
		args := []string{"echo", echo, awkward, "", "--jar"}
		f.declare(args, untilCompleted)
		f.Apply()
		f.expectState("completed")
		f.expectEqual("what the job saw", []string{awkward, "", "--jar", awkward, awkward, awkward, "a note"}, strings.Split(readFile(t, echo), "\x00"))

		t.Log("a touched jar and another spelling are no change, and a rebuilt jar is one")
		f.Write("build/job.jar", f.Read("build/job.jar"))
		f.conf()["spark.executor.memory"] = "1024m"
		f.declare(args, untilCompleted)
		f.expectQuiet()
		f.rebuild()
		if fields := f.Plan().ExpectAction(sparkApp, "restart").After.LastChange.Fields; len(fields) != 1 || fields["jar"] == "" {
			t.Errorf("the plan names %v", fields)
		}

		f.expectEqual("uploads", 2, len(f.uploads()))
		f.Remove("build/job.jar")
		f.Destroy()
		f.expectEqual("the files left", []string(nil), f.hdfs.Files(f.hdfs.Home))
	})
}

func TestASparkStream(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	f := newSpark(t, cluster.YARN(t), programs.Spark)
	jars, _ := filepath.Glob(programs.Spark.Path() + "/*")
	f.job["runtime"] = f.hdfs.Put("/apps/"+f.yarn.User, jars...)
	f.declare([]string{"stream"}, quickWait, rollback)
	f.Apply()
	f.expectState("deployed")
	f.expectQuiet()
	good := f.uploads()

	t.Log("a second state is refused, and can import it with its definition")
	other := newSpark(t, f.yarn, programs.Spark)
	other.job = f.job
	other.declare([]string{"stream"})
	other.ApplyFails("already exists")
	other.Import(sparkApp, "job")
	other.Apply()
	other.ExpectEmptyPlan()
	f.expectEqual("applications", 1, len(f.yarn.Applications()))

	t.Log("a successor without a queue stops nothing")
	f.job["queue"] = "absent"
	f.declare([]string{"stream"}, quickWait, rollback)
	f.ApplyFails("absent")
	delete(f.job, "queue")
	f.expectEqual("the live application", f.yarn.Applications(), f.live())

	t.Log("a broken build goes back to the earlier jar, which only HDFS still has")
	jar := f.Read("build/job.jar")
	f.Write("build/job.jar", "no jar")
	f.declare([]string{"stream"}, quickWait, rollback)
	f.ApplyFails("Rolled back")
	f.expectState("deployed")
	f.expectEqual("uploads", good, f.uploads())
	f.Plan().ExpectAction(sparkApp, "restart")
	f.Write("build/job.jar", jar)
	f.expectQuiet()
	f.Destroy()
	f.expectEqual("live applications", 0, len(f.live()))
}

func TestSparkFromAnArchiveWithAJarOnHDFS(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	f := newSpark(t, cluster.YARN(t), programs.Spark3)
	archive, err := os.Create(filepath.Join(t.TempDir(), "jars.tar"))
	if err != nil {
		t.Fatal(err)
	}
	writer := tar.NewWriter(archive)
	if err := errors.Join(writer.AddFS(os.DirFS(programs.Spark3.Path())), writer.Close(), archive.Close()); err != nil {
		t.Fatal(err)
	}
	dir := f.hdfs.Put("/apps/"+f.yarn.User, archive.Name(), filepath.Join(f.Dir, "build/job.jar"))
	f.job["runtime"], f.job["jar"] = dir+"/jars.tar", dir+"/job.jar"
	f.declare([]string{"batch"}, untilCompleted, rollback)
	f.Apply()
	f.expectEqual("uploads", []string(nil), f.uploads())
	f.expectQuiet()

	t.Log("a rollback does not run a batch job again")
	f.declare([]string{"throw", "no such day"}, untilCompleted, rollback)
	f.ApplyFails("no such day", "not rolled back")
	f.expectEqual("applications", 2, len(f.yarn.Applications()))
}

func TestAPySparkJob(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	f := newSpark(t, cluster.YARN(t), programs.Spark)
	result := filepath.Join(t.TempDir(), "result")
	f.Write("helper.py", "def double(n): return 2 * n\n")
	f.Write("job.py", `import sys, helper
from pyspark import SparkContext
spark = SparkContext()
open(sys.argv[1], "w").write(str(spark.parallelize([1, 2, 3], 1).map(helper.double).sum()))
spark.stop()
`)
	libraries, _ := filepath.Glob(filepath.Join(programs.Spark.Dir(), "pyspark/python/lib/*.zip"))
	delete(f.job, "jar")
	delete(f.job, "main_class")
	f.job["python"], f.job["files"] = "job.py", append(libraries, "helper.py")
	f.conf()["spark.pyspark.python"] = "/usr/bin/python3"
	f.declare([]string{result}, untilCompleted)
	f.Apply()
	f.expectEqual("the sum", "12", readFile(t, result))
	f.expectQuiet()
}

func TestKerberosGivesTheApplicationAToken(t *testing.T) {
	cluster.Long(t)
	t.Parallel()
	f := newSpark(t, cluster.PrivateYARN(t, cluster.YARNOptions{Kerberos: true}), programs.Spark)
	signIn := f.yarn.Kerberos()
	f.Setenv("HADOOP_CONF_DIR", f.yarn.ConfDir)
	f.provider = fmt.Sprintf(`provider "appdeploy" {
		yarn = { staging_dir = %q, kerberos = { keytab_path = %q, config_path = %q } }
	}`, f.hdfs.URL+f.hdfs.Home, signIn.KeytabPath, signIn.ConfigPath)
	seen := filepath.Join(t.TempDir(), "tokens")
	f.declare([]string{"tokens", seen, f.hdfs.URL}, untilCompleted)
	f.Apply()
	// Only the web APIs have Kerberos here, and such a NameNode makes its tokens out to its default web user.
	f.expectEqual("the token that Hadoop's client picks for HDFS", "HDFS_DELEGATION_TOKEN of dr.who, renewed by yarn", readFile(t, seen))
}
