// Package spark starts Spark's driver as a YARN master, as spark-submit does in cluster mode.
// The contract is internal to Spark (org.apache.spark.deploy.yarn.Client), and is tested with 3.5 and 4.0.
package spark

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/platform/yarn/launcher"
	"terraform-provider-appdeploy/internal/platform/yarn/launchscript"
)

// Engine implements launcher.Engine.
type Engine struct{}

func (Engine) Name() string            { return "spark" }
func (Engine) ApplicationType() string { return "SPARK" }

// clientSettings are read by spark-submit alone, so here they would do nothing. Each has what to use instead.
var clientSettings = map[string]string{
	"spark.app.name": "name", "spark.yarn.queue": "queue", "spark.yarn.jars": "runtime", "spark.yarn.archive": "runtime",
	"spark.files": "files", "spark.jars": "files", "spark.submit.pyFiles": "files", "spark.yarn.dist.files": "files", "spark.yarn.dist.jars": "files",
	"spark.jars.packages": "files", "spark.archives": "files", "spark.yarn.dist.archives": "files",
	"spark.kerberos.keytab": "the provider's kerberos setting", "spark.yarn.keytab": "the provider's kerberos setting",
}

// defaults are left out of a definition, so that writing one out is no change.
var defaults = map[string]string{"spark.master": "yarn", "spark.submit.deployMode": "cluster"}

// Normalize implements launcher.Engine.
func (Engine) Normalize(job launcher.Job, r *schema.Reader) {
	switch {
	case (job.Jar == "") == (job.Python == ""):
		r.Refuse(definition.Fields("jar"), "or python is required, and only one of them")
	case job.Jar != "" && job.MainClass == "":
		r.Refuse(definition.Fields("main_class"), "is required with a jar")
	case job.Python != "" && (job.MainClass != "" || path.Ext(job.Python.Name()) != ".py"):
		r.Refuse(definition.Fields("python"), "must be a .py file, and takes no main_class")
	}
	for key, value := range job.Conf {
		at := definition.Fields("conf", key)
		switch fixed, isFixed := defaults[key]; {
		case clientSettings[key] != "":
			r.Refuse(at, "is read by spark-submit alone: use %s", clientSettings[key])
		case !strings.HasPrefix(key, "spark."):
			r.Refuse(at, `does not begin with "spark.", so Spark would ignore it`)
		case isFixed && value != fixed:
			r.Refuse(at, "can only be %s", fixed)
		case isFixed:
			delete(job.Conf, key)
		}
	}
	for _, key := range []string{"spark.driver.memory", "spark.driver.memoryOverhead"} {
		if job.Mebibytes(key, 1) <= 0 {
			r.Refuse(definition.Fields("conf", key), "must be a size, such as 2g or 512m")
		}
	}
	for _, key := range []string{"spark.driver.cores", "spark.yarn.maxAppAttempts"} {
		if job.Count(key, 1) <= 0 {
			r.Refuse(definition.Fields("conf", key), "must be a whole number above 0")
		}
	}
}

var yarnJar = lazyregexp.New(`^spark-yarn_[\d.]+-(\d+)\.`)

func checkRuntime(names []string) error {
	for _, name := range names {
		if match := yarnJar().FindStringSubmatch(name); match != nil {
			if major, _ := strconv.Atoi(match[1]); major < 3 {
				return fmt.Errorf("runtime has %s, and Spark 3 or later is needed", name)
			}
			return nil
		}
	}
	if names != nil {
		return errors.New("runtime has no spark-yarn jar: it must be the folder jars of a Spark distribution")
	}
	return nil
}

// Launch implements launcher.Engine.
func (Engine) Launch(run launcher.Run) (launcher.Launch, error) {
	if err := checkRuntime(run.RuntimeFiles); err != nil {
		return launcher.Launch{}, err
	}
	heap := run.Mebibytes("spark.driver.memory", 1024)
	factor, _ := strconv.ParseFloat(run.Conf["spark.driver.memoryOverheadFactor"], 64)
	launch := launcher.Launch{
		MemoryMB: heap + run.Mebibytes("spark.driver.memoryOverhead", max(384, int64(float64(heap)*cmp.Or(factor, 0.1)))),
		Cores:    run.Count("spark.driver.cores", 1),
		// With an attempt left, a driver that throws runs again. This is YARN's default.
		Attempts:       run.Count("spark.yarn.maxAppAttempts", 2),
		Env:            map[string]string{"SPARK_YARN_STAGING_DIR": run.StagingURL, "SPARK_USER": run.Store.API.User()},
		JavaProperties: []string{fmt.Sprintf("-Xmx%dm", heap), "-Dspark.yarn.app.container.log.dir=" + launcher.LogDir},
		JavaOptions:    launcher.OpenModules() + " " + run.Conf["spark.driver.defaultJavaOptions"] + " " + run.Conf["spark.driver.extraJavaOptions"],
	}
	classpath := []string{run.Conf["spark.driver.extraClassPath"], "$PWD", run.RuntimeClasspath(), "$HADOOP_CONF_DIR"}
	if run.Conf["spark.yarn.populateHadoopClasspath"] == "true" {
		classpath = append(classpath, run.HadoopClasspath)
	}
	launch.Classpath = strings.TrimPrefix(strings.Join(classpath, ":"), ":")

	conf := maps.Clone(run.Conf)
	maps.Copy(conf, defaults)
	conf["spark.app.name"], conf["spark.yarn.maxAppAttempts"] = run.Name, strconv.Itoa(launch.Attempts)
	for key, value := range run.Conf {
		if name, isVariable := strings.CutPrefix(key, "spark.yarn.appMasterEnv."); isVariable && variableName().MatchString(name) {
			launch.Env[name] = value
		}
	}
	if err := passVariables(run, conf); err != nil {
		return launch, err
	}
	program := describeProgram(run, conf, launch.Env)
	describeFiles(run, conf)
	const confName = "__spark_conf__.properties"
	_, err := run.Ship(confName, properties(conf))
	launch.Arguments = slices.Concat([]string{"org.apache.spark.deploy.yarn.ApplicationMaster"}, program, []string{"--properties-file", confName, "--dist-cache-conf", confName})
	for _, argument := range run.Args {
		launch.Arguments = append(launch.Arguments, "--arg", argument)
	}
	return launch, err
}

var variableName = lazyregexp.New(`^[A-Za-z_]\w*$`)

// passVariables gives the executors the job's variables, and keeps secrets off Spark's web pages and event logs.
func passVariables(run launcher.Run, conf map[string]string) error {
	const prefix = "spark.executorEnv."
	for _, name := range run.EnvNames() {
		escaped := launchscript.Escape(run.Env[name])
		// PySpark sets the variables once more for its workers, and would give them the escaped text.
		if run.Python != "" && escaped != run.Env[name] {
			return fmt.Errorf("env.%s has one of the characters \\\"$`{}<, which Spark cannot pass to Python workers intact: pass the value in args or conf", name)
		}
		conf[prefix+name] = escaped
	}
	hidden := []string{cmp.Or(conf["spark.redaction.regex"], "(?i)secret|password|token|access[.]?key")}
	for _, key := range run.SecretSettings {
		hidden = append(hidden, regexp.QuoteMeta(key))
	}
	for _, name := range run.SecretVariables {
		hidden = append(hidden, regexp.QuoteMeta(prefix+name))
	}
	// The command line, with the arguments, is among the system properties that Spark shows.
	conf["spark.redaction.regex"] = strings.Join(append(hidden, `sun\.java\.command`), "|")
	return nil
}

// describeProgram returns the master's arguments that name the user's code.
func describeProgram(run launcher.Run, conf, env map[string]string) []string {
	var jars, modules []string
	for _, file := range run.Files {
		switch path.Ext(file.Name()) {
		case ".jar":
			jars = append(jars, file.Name())
		case ".zip", ".egg":
			modules = append(modules, file.Name())
		}
	}
	if len(jars) > 0 {
		conf["spark.yarn.secondary.jars"] = strings.Join(jars, ",")
	}
	if run.Python == "" {
		jar := launcher.AppJar
		if run.Jar.OnNodes() {
			jar = "local:" + run.Jar.Path()
		}
		conf["spark.yarn.user.jar"] = jar
		return []string{"--class", run.MainClass, "--jar", jar}
	}
	modules = append(modules, ".")
	if own := run.Env["PYTHONPATH"]; own != "" {
		modules = append(modules, own)
	}
	env["PYTHONPATH"] = strings.Join(modules, ":")
	conf["spark.executorEnv.PYTHONPATH"], conf["spark.yarn.isPython"] = env["PYTHONPATH"], "true"
	return []string{"--class", "org.apache.spark.deploy.PythonRunner", "--primary-py-file", run.Python.Name()}
}

// describeFiles tells the master which files its executors need.
func describeFiles(run launcher.Run, conf map[string]string) {
	if run.Runtime.OnNodes() {
		conf["spark.yarn.jars"] = "local:" + run.RuntimeClasspath()
	}
	for _, resource := range run.Resources {
		for list, value := range map[string]string{
			"filenames": strings.ReplaceAll(resource.URL, ",", "%2C") + "#" + resource.Name, "types": resource.Kind(), "visibilities": resource.Visibility(),
			"sizes": strconv.FormatInt(resource.Length, 10), "timestamps": strconv.FormatInt(resource.ModificationTime, 10),
		} {
			conf["spark.yarn.cache."+list] = strings.TrimPrefix(conf["spark.yarn.cache."+list]+","+value, ",")
		}
	}
}

// properties writes Java's properties format, with an escape for every character that could mean something in it.
func properties(conf map[string]string) string {
	var file strings.Builder
	escape := func(text string) {
		for _, unit := range utf16.Encode([]rune(text)) {
			if unit > ' ' && unit < 0x7f && !strings.ContainsRune(`\=:#!`, rune(unit)) {
				file.WriteByte(byte(unit))
			} else {
				fmt.Fprintf(&file, `\u%04x`, unit)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(conf)) {
		escape(key)
		file.WriteByte('=')
		escape(conf[key])
		file.WriteByte('\n')
	}
	return file.String()
}
