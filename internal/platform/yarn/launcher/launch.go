package launcher

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/yarn/submission"
	"terraform-provider-appdeploy/internal/secrets"
)

// Run is one submission in the making.
type Run struct {
	// Job has its secrets filled in. SecretSettings lists the keys of its Conf, and SecretVariables those of its Env, that hold one.
	Job
	SecretSettings, SecretVariables []string
	Store                           Store
	ApplicationID                   string
	// StagingURL is a folder that the engine may delete.
	StagingURL string
	// Resources are the job's files that are on HDFS. The engine's jars are RuntimeDir among them, unless each node has those.
	Resources []Resource
	// RuntimeFiles are the names of the engine's jars, if they are in a folder on HDFS.
	RuntimeFiles []string
	// HadoopClasspath is the cluster's, with variables for a shell to fill in.
	HadoopClasspath string
	StartsFrom      string
	// Ship writes a file for this application alone.
	Ship func(name, content string) (Resource, error)
}

// RuntimeDir is the folder of the engine's jars in a container. Spark's executors insist on this name.
const RuntimeDir = "__spark_libs__"

// RuntimeClasspath is the class path entry of the engine's jars.
func (r Run) RuntimeClasspath() string {
	if r.Runtime.OnNodes() {
		return r.Runtime.Path() + "/*"
	}
	return RuntimeDir + "/*"
}

// Launch is how a master starts.
type Launch struct {
	MemoryMB        int64
	Cores, Attempts int
	// Classpath is read by a shell. All else reaches the master exactly as it is here.
	Classpath string
	Env       map[string]string
	// JavaOptions are the user's, which a shell splits into words, as under the engine's own client.
	JavaOptions string
	// Arguments follow them. LogDir in one of JavaProperties becomes the container's log folder.
	JavaProperties, Arguments []string
}

// LogDir is what YARN replaces with a container's log folder.
const LogDir = "<LOG_DIR>"

// OpenModules lets the engines reflect on the JDK's classes, as their own scripts do. Java 8 ignores the options.
func OpenModules() string {
	options := "-XX:+IgnoreUnrecognizedVMOptions"
	for _, name := range strings.Fields("java.lang java.lang.invoke java.lang.reflect java.io java.net java.nio java.text java.time java.util " +
		"java.util.concurrent java.util.concurrent.atomic java.util.concurrent.locks jdk.internal.ref sun.net.util sun.nio.ch sun.nio.cs " +
		"sun.security.action sun.util.calendar") {
		options += " --add-opens=java.base/" + name + "=ALL-UNNAMED"
	}
	return options + " --add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED --add-exports=java.rmi/sun.rmi.registry=ALL-UNNAMED"
}

// defaultClasspath is what Hadoop uses where yarn.application.classpath is not set.
const defaultClasspath = "$HADOOP_CONF_DIR,$HADOOP_COMMON_HOME/share/hadoop/common/*,$HADOOP_COMMON_HOME/share/hadoop/common/lib/*," +
	"$HADOOP_HDFS_HOME/share/hadoop/hdfs/*,$HADOOP_HDFS_HOME/share/hadoop/hdfs/lib/*," +
	"$HADOOP_YARN_HOME/share/hadoop/yarn/*,$HADOOP_YARN_HOME/share/hadoop/yarn/lib/*"

// prepared is all that a submission needs but the state to start from. It is gathered while the old application still runs.
type prepared struct {
	engine Engine
	run    Run
	token  string
	tags   definition.List
}

func (c *Client) prepare(ctx context.Context, store Store, normal, source definition.Object, values secrets.Values) (prepared, error) {
	job := jobOf(normal)
	p := prepared{engine: c.Engine, run: Run{Job: jobOf(values.Fill(normal)), Store: store}, tags: definition.List{"appdeploy-" + c.Engine.Name()}}
	for _, at := range secrets.PathsOf(normal) {
		if at.Is("conf", "*") {
			p.run.SecretSettings = append(p.run.SecretSettings, at[1].Field)
		} else if at.Is("env", "*") {
			p.run.SecretVariables = append(p.run.SecretVariables, at[1].Field)
		}
	}
	// A container may have no locale, and Java then reads its arguments and variables as ASCII.
	texts := strings.Join(slices.AppendSeq(slices.Clone(p.run.Args), maps.Values(p.run.Env)), "")
	if _, chosen := p.run.Env["LANG"]; !chosen && utf8.RuneCountInString(texts) < len(texts) {
		p.run.Env["LANG"] = "C.UTF-8"
	}
	if len(secrets.NamesIn(normal)) > 0 {
		p.tags = append(p.tags, submission.ConfidentialTag)
	}
	if err := p.run.findRuntime(ctx); err != nil {
		return p, err
	}
	if err := store.HDFS.MakeFolder(ctx, store.Dir); err != nil {
		return p, err
	}
	local := slices.DeleteFunc(jobOf(source).ownFiles(), func(file File) bool { return !file.isLocal() })
	for i, file := range job.ownFiles() {
		name := file.Name()
		if i == 0 && job.Jar != "" {
			name = AppJar
		}
		if !file.OnNodes() {
			resource, err := store.locate(ctx, file, name, local)
			if err != nil {
				return p, err
			}
			p.run.Resources = append(p.run.Resources, resource)
		}
	}
	classpath, err := store.API.Setting(ctx, "yarn.application.classpath")
	if err != nil {
		return p, err
	}
	entries := strings.FieldsFunc(cmp.Or(strings.TrimSpace(classpath), defaultClasspath), func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) })
	p.run.HadoopClasspath = strings.Join(entries, ":")
	if store.tokenRenewer != "" {
		if p.token, err = store.HDFS.DelegationToken(ctx, store.nameNode, store.tokenRenewer); err != nil {
			return p, err
		}
	}
	p.run.ApplicationID, err = store.API.NewApplicationID(ctx)
	return p, err
}

func (r *Run) findRuntime(ctx context.Context) error {
	if r.Runtime.OnNodes() {
		return nil
	}
	runtime, err := r.Store.locate(ctx, r.Runtime, RuntimeDir, nil)
	if err != nil {
		return fmt.Errorf("runtime: %w", err)
	}
	runtime.Unpack = !runtime.IsFolder()
	r.Resources = append(r.Resources, runtime)
	if runtime.Unpack {
		return nil
	}
	entries, err := r.Store.HDFS.List(ctx, r.Runtime.Path())
	r.RuntimeFiles = []string{}
	for _, entry := range entries {
		r.RuntimeFiles = append(r.RuntimeFiles, entry.Name)
	}
	return err
}

// check has the engine judge a run, and YARN too if a running application is to be stopped for it. It writes nothing.
func (c *Client) check(ctx context.Context, run Run, isSuccessor bool) ([]app.Warning, error) {
	run.Ship = func(name, _ string) (Resource, error) { return Resource{Name: name}, nil }
	launch, err := c.Engine.Launch(run)
	if err != nil || !isSuccessor {
		return nil, err
	}
	return c.Cluster.CheckMaster(ctx, run.Name, run.Queue, launch.MemoryMB, int64(launch.Cores))
}

// request writes the application's own files, and returns the body of its submission. The user's text is all in
// those files: YARN would paste it into a shell script, unescaped.
func (p prepared) request(ctx context.Context, startsFrom string) ([]byte, error) {
	run, resources := p.run, slices.Clone(p.run.Resources)
	dir := run.Store.Dir + runsDir + "/" + run.ApplicationID
	run.StartsFrom, run.StagingURL = startsFrom, run.Store.URL(dir)
	run.Ship = func(name, content string) (Resource, error) {
		if err := run.Store.HDFS.Write(ctx, dir+"/"+name, []byte(content)); err != nil {
			return Resource{}, err
		}
		shipped, err := run.Store.resource(ctx, name, dir+"/"+name)
		resources = append(resources, shipped)
		return shipped, err
	}
	launch, err := p.engine.Launch(run)
	if err != nil {
		return nil, err
	}
	const scriptName = "__launch__.sh"
	if _, err := run.Ship(scriptName, launch.script(run.Job)); err != nil {
		return nil, err
	}
	var entries definition.List
	for _, resource := range resources {
		entries = append(entries, entry(resource.Name, definition.Object{
			"resource": resource.URL, "type": resource.Kind(), "visibility": resource.Visibility(),
			"size": definition.Int(resource.Length), "timestamp": definition.Int(resource.ModificationTime),
		}))
	}
	container := definition.Object{
		"local-resources": definition.Object{"entry": entries},
		"environment":     definition.Object{"entry": definition.List{entry("CLASSPATH", launch.Classpath)}},
		"commands":        definition.Object{"command": "exec /bin/bash " + scriptName + " <LOG_DIR> 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr"},
	}
	if p.token != "" {
		container["credentials"] = definition.Object{"tokens": definition.Object{"entry": definition.List{entry("hdfs", p.token)}}}
	}
	return definition.Marshal(definition.Object{
		"application-id": run.ApplicationID, "application-name": run.Name, "application-type": p.engine.ApplicationType(),
		"queue": cmp.Or(run.Queue, "default"), "application-tags": definition.Object{"tag": p.tags},
		"max-app-attempts":  definition.Int(int64(launch.Attempts)),
		"resource":          definition.Object{"memory": definition.Int(launch.MemoryMB), "vCores": definition.Int(int64(launch.Cores))},
		"am-container-spec": container,
	}), nil
}

func entry(key string, value definition.Node) definition.Object {
	return definition.Object{"key": key, "value": value}
}

// Kind is the resource's type in YARN's words.
func (r Resource) Kind() string {
	if r.Unpack {
		return "ARCHIVE"
	}
	return "FILE"
}

// Visibility lets a node keep the engine's jars for the user's next application. All else goes when the application ends.
func (r Resource) Visibility() string {
	if r.Name == RuntimeDir {
		return "PRIVATE"
	}
	return "APPLICATION"
}

// script starts the master. Its one argument is the log folder.
func (l Launch) script(job Job) string {
	env := maps.Clone(job.Env)
	maps.Copy(env, l.Env)
	var script strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		fmt.Fprintf(&script, "export %s=%s\n", name, quote(env[name]))
	}
	script.WriteString(`exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -Djava.io.tmpdir="$PWD/tmp"`)
	for _, property := range l.JavaProperties {
		script.WriteString(" " + strings.ReplaceAll(quote(property), LogDir, `'"$1"'`))
	}
	script.WriteString(" " + strings.NewReplacer(LogDir, "$1", "\n", " ").Replace(l.JavaOptions))
	for _, argument := range l.Arguments {
		script.WriteString(" " + quote(argument))
	}
	return script.String() + "\n"
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
