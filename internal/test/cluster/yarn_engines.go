package cluster

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

//go:embed yarn/jobs/*.java
var jobSources embed.FS

// Engine is one version of Spark or Flink, with a job that was compiled for it.
type Engine struct {
	// Jars is the local folder of the engine's jars.
	Jars string
	// Job is the local path of the job's jar, and MainClass its class. The source in yarn/jobs lists the arguments.
	Job, MainClass string
}

// Spark returns programs.Spark or programs.Spark3, or gives up on the test if it is not installed.
func Spark(t T, version programs.PyPI) Engine {
	t.Helper()
	return compileJob(t, version, "SparkJob")
}

// Flink returns programs.Flink or programs.Flink2, or gives up on the test if it is not installed.
func Flink(t T, version programs.PyPI) Engine {
	t.Helper()
	return compileJob(t, version, "FlinkJob")
}

// compileJob keeps the jar among the programs, under a name that changes with its source.
func compileJob(t T, version programs.PyPI, class string) Engine {
	t.Helper()
	engine := Engine{Jars: version.Require(t), MainClass: class}
	source, err := jobSources.ReadFile("yarn/jobs/" + class + ".java")
	if err != nil {
		t.Fatalf("%v", err)
	}
	digest := sha256.Sum256(source)
	engine.Job = filepath.Join(programs.CacheDir(), fmt.Sprintf("%s-%s-%x.jar", class, version.Version, digest[:4]))
	if _, err := os.Stat(engine.Job); err == nil {
		return engine
	}
	err = programs.InstallAt(engine.Job, func(jar string) error {
		file, classes := filepath.Join(filepath.Dir(jar), class+".java"), filepath.Join(filepath.Dir(jar), "classes")
		if err := os.WriteFile(file, source, 0o644); err != nil {
			return err
		}
		tools := filepath.Join(javaHome(), "bin")
		if _, err := output(exec.CommandContext(t.Context(), tools+"/javac", "-proc:none", "-cp", engine.Jars+"/*", "-d", classes, file)); err != nil {
			return err
		}
		_, err := output(exec.CommandContext(t.Context(), tools+"/jar", "--create", "--file", jar, "--main-class", class, "-C", classes, "."))
		return err
	})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return engine
}

// Classpath is Hadoop's settings and jars, which Flink needs beside its own.
func (y *YARNCluster) Classpath() string { return y.layout.Classpath() }

// JavaOptions make a Java process start quickly and cheaply.
func (y *YARNCluster) JavaOptions() string { return y.layout.JavaOptions() }
