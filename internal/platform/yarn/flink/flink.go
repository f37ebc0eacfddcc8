// Package flink starts Flink's JobManager as a YARN master, as flink run does in application mode, and stops it with a savepoint.
// The contract is internal to Flink (YarnClusterDescriptor), and is tested with 1.20 and 2.3.
package flink

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/platform/yarn/launcher"
	"terraform-provider-appdeploy/internal/platform/yarn/launchscript"
)

// Engine implements launcher.Engine and launcher.Stateful.
type Engine struct{}

var _ launcher.Stateful = Engine{}

func (Engine) Name() string            { return "flink" }
func (Engine) ApplicationType() string { return "Apache Flink" }
func (Engine) StateSetting() string    { return recoveryPath }

const (
	savepointDir  = "execution.checkpointing.savepoint-dir"
	checkpointDir = "execution.checkpointing.dir"
	recoveryPath  = "execution.state-recovery.path"
	masterMemory  = "jobmanager.memory.process.size"
	confName      = "config.yaml"
	logConfName   = "log4j.properties"
)

// renamed maps the older names of the settings that matter here to their present ones.
var renamed = map[string]string{"state.savepoints.dir": savepointDir, "state.checkpoints.dir": checkpointDir, "execution.savepoint.path": recoveryPath}

// clientSettings are read by Flink's command line alone, so here they would do nothing. Each has what to use instead.
var clientSettings = map[string]string{
	"yarn.application.name": "name", "yarn.application.queue": "queue", "yarn.provided.lib.dirs": "runtime", "pipeline.jars": "jar",
	"yarn.ship-files": "files", "yarn.ship-archives": "files", "security.kerberos.login.keytab": "the provider's kerberos setting",
	"jobmanager.memory.heap.size": masterMemory, "jobmanager.memory.flink.size": masterMemory,
}

// Normalize implements launcher.Engine.
func (Engine) Normalize(job launcher.Job, r *schema.Reader) {
	if job.Jar == "" || job.Python != "" {
		r.Refuse(definition.Fields("jar"), "is required: Flink takes no python")
	}
	if job.Jar.OnNodes() {
		r.Refuse(definition.Fields("jar"), "cannot be a file: URL, since Flink looks for it among the files that YARN brings")
	}
	for old, key := range renamed {
		if value, set := job.Conf[old]; set {
			job.Conf[key] = cmp.Or(job.Conf[key], value)
			delete(job.Conf, old)
		}
	}
	for key := range job.Conf {
		if instead := clientSettings[key]; instead != "" {
			r.Refuse(definition.Fields("conf", key), "is read by Flink's command line alone: use %s", instead)
		}
	}
	if heap, _ := masterHeap(job); heap < 32 {
		r.Refuse(definition.Fields("conf", masterMemory), "must be a size that leaves the JobManager a heap, such as 1g")
	}
	for _, key := range []string{"yarn.appmaster.vcores", "yarn.application-attempts"} {
		if job.Count(key, 1) <= 0 {
			r.Refuse(definition.Fields("conf", key), "must be a whole number above 0")
		}
	}
	for i, file := range job.Files {
		if file.Name() == confName || file.Name() == "flink-conf.yaml" {
			r.Refuse(definition.Fields("files").Index(i), "would take the place of the settings: put them in conf")
		}
	}
}

// masterHeap splits the JobManager's memory as Flink's JobManagerProcessUtils does. It also returns the JVM's options.
func masterHeap(job launcher.Job) (int64, []string) {
	size := func(part string, fallback int64) int64 { return job.Mebibytes("jobmanager.memory."+part, fallback) }
	total, metaspace, offHeap := job.Mebibytes(masterMemory, 1600), size("jvm-metaspace.size", 256), size("off-heap.size", 128)
	heap := total - metaspace - offHeap - min(max(total/10, size("jvm-overhead.min", 192)), size("jvm-overhead.max", 1024))
	return heap, []string{fmt.Sprintf("-Xmx%dm", heap), fmt.Sprintf("-XX:MaxMetaspaceSize=%dm", metaspace)}
}

var distJar = lazyregexp.New(`^flink-dist.*?-(\d+)\.(\d+)`)

func checkRuntime(run launcher.Run) error {
	for _, name := range run.RuntimeFiles {
		if match := distJar().FindStringSubmatch(name); match != nil {
			if minor, _ := strconv.Atoi(match[2]); match[1] == "1" && minor < 20 {
				return fmt.Errorf("runtime has %s, and Flink 1.20 or later is needed", name)
			}
			return nil
		}
	}
	if !run.Runtime.OnNodes() && !slices.Contains(run.RuntimeFiles, "flink-dist.jar") {
		return errors.New("runtime has no flink-dist jar: it must be the folder lib of a Flink distribution")
	}
	return nil
}

// logConf also sends errors to stderr, whose end YARN reports when a master dies.
const logConf = `rootLogger.level = INFO
rootLogger.appenderRef.file.ref = File
rootLogger.appenderRef.errors.ref = Errors
rootLogger.appenderRef.errors.level = ERROR
appender.file.name = File
appender.file.type = RollingFile
appender.file.fileName = ${sys:log.file}
appender.file.filePattern = ${sys:log.file}.%i
appender.file.layout.type = PatternLayout
appender.file.layout.pattern = %d{yyyy-MM-dd HH:mm:ss,SSS} %-5p %-60c %x - %m%n
appender.file.policies.type = Policies
appender.file.policies.size.type = SizeBasedTriggeringPolicy
appender.file.policies.size.size = 100MB
appender.errors.name = Errors
appender.errors.type = Console
appender.errors.target = SYSTEM_ERR
appender.errors.layout.type = PatternLayout
appender.errors.layout.pattern = %m%n%throwable{short.message}%n
`

// Launch implements launcher.Engine.
func (Engine) Launch(run launcher.Run) (launcher.Launch, error) {
	if err := checkRuntime(run); err != nil {
		return launcher.Launch{}, err
	}
	conf := settings(run)
	// Without high availability, a second master would start the job from the savepoint that the first was given.
	attempts := 1
	if mode := cmp.Or(run.Conf["high-availability.type"], run.Conf["high-availability"], "none"); !strings.EqualFold(mode, "none") {
		attempts = 2
	}
	attempts = run.Count("yarn.application-attempts", attempts)
	confFile, err := run.Ship(confName, confText(conf, run))
	if err != nil {
		return launcher.Launch{}, err
	}
	shipped := slices.Clone(run.Resources)
	if !slices.ContainsFunc(run.Files, func(file launcher.File) bool { return file.Name() == logConfName }) {
		logFile, err := run.Ship(logConfName, logConf)
		if err != nil {
			return launcher.Launch{}, err
		}
		shipped = append(shipped, logFile)
	}
	classpath, descriptors := []string{"."}, []string{}
	for _, file := range run.Files {
		if path.Ext(file.Name()) == ".jar" {
			classpath = append(classpath, file.Name())
		}
	}
	classpath = append(classpath, run.RuntimeClasspath())
	for _, resource := range shipped {
		descriptors = append(descriptors, descriptor(resource))
	}
	_, memory := masterHeap(run.Job)
	launch := launcher.Launch{
		MemoryMB: run.Mebibytes(masterMemory, 1600), Cores: run.Count("yarn.appmaster.vcores", 1), Attempts: attempts,
		Classpath: strings.Join(classpath, ":") + ":" + run.HadoopClasspath,
		Env: map[string]string{
			"_APP_ID": run.ApplicationID, "_FLINK_CLASSPATH": strings.Join(classpath, ":"), "HADOOP_USER_NAME": run.Store.API.User(),
			"_FLINK_YARN_FILES": run.StagingURL, "_CLIENT_HOME_DIR": run.StagingURL,
			// The master only passes these two on to its workers. Flink's own jar is in the runtime's folder.
			"_FLINK_DIST_JAR": descriptor(confFile), "_CLIENT_SHIP_FILES": strings.Join(descriptors, ";"),
		},
		JavaProperties: append(memory, "-Dlog.file="+launcher.LogDir+"/jobmanager.log", "-Dlog4j.configurationFile=file:"+logConfName),
		JavaOptions:    conf["env.java.opts.all"] + " " + conf["env.java.opts.jobmanager"],
		Arguments:      []string{"org.apache.flink.yarn.entrypoint.YarnApplicationClusterEntryPoint"},
	}
	for key, value := range run.Conf {
		if name, isVariable := strings.CutPrefix(key, "containerized.master.env."); isVariable && variableName().MatchString(name) {
			launch.Env[name] = value
		}
	}
	return launch, nil
}

var variableName = lazyregexp.New(`^[A-Za-z_]\w*$`)

func settings(run launcher.Run) map[string]string {
	conf := map[string]string{
		masterMemory: "1600m",
		// A job that fails or is killed then leaves a checkpoint for its successor.
		"execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
		"high-availability.cluster-id":                              run.ApplicationID,
	}
	if run.Conf["taskmanager.memory.flink.size"] == "" && run.Conf["taskmanager.memory.task.heap.size"] == "" {
		conf["taskmanager.memory.process.size"] = "1728m"
	}
	maps.Copy(conf, run.Conf)
	conf["execution.target"] = "yarn-application"
	conf["env.java.opts.all"] = launcher.OpenModules() + " " + cmp.Or(conf["env.java.opts.all"], conf["env.java.opts"])
	conf["pipeline.jars"] = launcher.AppJar
	if run.MainClass != "" {
		conf["$internal.application.main"] = run.MainClass
	}
	for _, key := range []string{savepointDir, checkpointDir} {
		if dir, ours := stateDir(run.Store, run.Job, key, run.ApplicationID); ours {
			conf[key] = run.Store.URL(dir)
		}
	}
	if delete(conf, recoveryPath); run.StartsFrom != "" {
		conf[recoveryPath] = run.StartsFrom
	}
	for name, value := range run.Env {
		conf["containerized.taskmanager.env."+name] = launchscript.Escape(value)
	}
	return conf
}

// confText is YAML with every key and value quoted as in JSON.
func confText(conf map[string]string, run launcher.Run) string {
	var file strings.Builder
	for _, key := range slices.Sorted(maps.Keys(conf)) {
		fmt.Fprintf(&file, "%s: %s\n", definition.Marshal(key), definition.Marshal(conf[key]))
	}
	if len(run.Args) > 0 {
		args, _ := json.Marshal(run.Args) // Strings always encode.
		fmt.Fprintf(&file, "\"$internal.application.program-args\": %s\n", args)
	}
	return file.String()
}

// descriptor is a YarnLocalResourceDescriptor. A semicolon would end it.
func descriptor(resource launcher.Resource) string {
	return string(definition.Marshal(definition.Object{
		"resourceKey": resource.Name, "path": strings.ReplaceAll(resource.URL, ";", "%3B"), "visibility": resource.Visibility(), "resourceType": resource.Kind(),
		"size": definition.Int(resource.Length), "modificationTime": definition.Int(resource.ModificationTime),
	}))
}
