package launcher

import (
	"encoding/json"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/platform/yarn/hadoopconf"
	"terraform-provider-appdeploy/internal/secrets"
)

// Format implements app.Format. A Spec has one object, whose key is the job's name.
type Format struct{ Engine Engine }

var (
	_ app.PathChecker = Format{}
	_ app.FileReader  = Format{}

	text    = schema.Type{Kind: schema.String}
	jobType = schema.RecordOf(schema.Fields{
		"name": text, "queue": text, "runtime": text, "jar": text, "python": text, "main_class": text,
		"args": schema.ListOf(text.EvenEmpty()), "files": schema.ListOf(text),
		"env": schema.MapOf(text.EvenEmpty()), "conf": schema.MapOf(text.EvenEmpty()),
	})

	// A name becomes that of a folder on HDFS.
	namePattern = lazyregexp.New(`^[\pL\pN_][\pL\pN_. -]*$`)
	// YARN pastes the names of files and variables into a shell script, and Spark joins the first with commas.
	validFileName = lazyregexp.New(`^[\pL\pN_.][\pL\pN_.+=@-]*$`)
	validVariable = lazyregexp.New(`^[A-Za-z_][A-Za-z0-9_]*$`)
	validUpload   = lazyregexp.New(`^sha256:[0-9a-f]{64}/[^/]+$`)
)

// isValidName counts by itself, since a pattern that repeats a Unicode class 200 times takes milliseconds to compile.
func isValidName(name string) bool {
	return utf8.RuneCountInString(name) <= 200 && namePattern().MatchString(name)
}

// Normalize names each local file by its content. digests is what app.FileReader describes.
func (f Format) Normalize(documents []definition.Document, digests string, saved app.Memo) (app.Spec, error) {
	document, err := definition.Single(documents, "application")
	if err != nil {
		return app.Spec{}, err
	}
	reader := &schema.Reader{Lenient: true}
	source := reader.Read(jobType, definition.At[definition.Object](document.Root))
	for _, key := range reader.Unknown {
		reader.Refuse(definition.Fields(key), "is not known. The keys are name, queue, runtime, jar, python, main_class, args, files, env and conf")
	}
	job := jobOf(source)
	if len(reader.Faults) == 0 {
		validate(job, source, reader)
		f.Engine.Normalize(job, reader)
	}
	if err := reader.Err(document); err != nil {
		return app.Spec{}, err
	}

	var byPath map[File]string
	_ = json.Unmarshal([]byte(digests), &byPath) // Without digests, as in a function, a path stays a path.
	pin := func(file File, name string) File {
		if digest := byPath[file]; digest != "" {
			return File(uploadScheme + ":" + digest + "/" + name)
		}
		return file.canonical()
	}
	job.Queue, job.Runtime = hadoopconf.Queue(job.Queue), job.Runtime.canonical()
	job.Jar, job.Python = pin(job.Jar, AppJar), pin(job.Python, job.Python.Name())
	for i, file := range job.Files {
		job.Files[i] = pin(file, file.Name())
	}
	slices.SortFunc(job.Files, func(a, b File) int { return strings.Compare(a.Name(), b.Name()) })
	for key, value := range job.Conf {
		job.Conf[key] = canonicalSetting(key, value)
	}
	object := app.Object{Key: job.Name, Source: source, Normal: job.tree(), Origin: document, RunsOnce: app.ReadMemo[memo](saved).Batch}
	return app.Spec{Objects: []app.Object{object}}, nil
}

// canonical gives file:/a, file:///a and file:///a/ one spelling.
func (f File) canonical() File {
	switch parsed, err := url.Parse(string(f)); {
	case f.isLocal():
		return File(path.Clean(string(f)))
	case f == "" || f.digest() != "" || err != nil:
		return f
	default:
		return File(parsed.Scheme + "://" + parsed.Host + (&url.URL{Path: path.Clean(parsed.Path)}).EscapedPath())
	}
}

func validate(job Job, source definition.Object, r *schema.Reader) {
	for _, at := range secrets.PathsOf(source) {
		if !at.Under("args") && !at.Under("env") && !at.Under("conf") {
			r.Refuse(at, "cannot hold a secret: only args, env and conf can")
		}
	}
	definition.WalkStrings(source, func(at definition.Path, value string) {
		if strings.ContainsRune(value, 0) {
			r.Refuse(at, "holds a zero byte, which no process can be given")
		}
	})
	if !isValidName(job.Name) {
		r.Refuse(definition.Fields("name"), "is required, and may hold letters, digits, spaces, dots, hyphens and underscores")
	}
	if scheme := job.Runtime.scheme(); scheme != "hdfs" && scheme != "file" || job.Runtime.Path() == "" {
		r.Refuse(definition.Fields("runtime"), "must be the URL of the engine's jars: hdfs:///PATH, or file:///PATH if each node has them")
	}
	for name := range job.Env {
		if !validVariable().MatchString(name) {
			r.Refuse(definition.Fields("env", name), "is not the name of a variable")
		}
	}
	names := map[string]bool{AppJar: true}
	check := func(at definition.Path, file File, named bool) {
		switch scheme := file.scheme(); {
		case file == "":
		case !slices.Contains([]string{"", "hdfs", "file"}, scheme) && !validUpload().MatchString(string(file)), scheme == "hdfs" && file.Path() == "":
			r.Refuse(at, "must be a local path or an hdfs: URL")
		case !named:
		case file.OnNodes():
			r.Refuse(at, "cannot be a file: URL. A file that each node has needs no entry: open it by its path")
		case !validFileName().MatchString(file.Name()) || strings.Trim(file.Name(), ".") == "":
			r.Refuse(at, "must have a name of letters, digits and _.+=@-")
		case names[file.Name()]:
			r.Refuse(at, "has the name of another file, and a container has them all in one folder")
		default:
			names[file.Name()] = true
		}
	}
	check(definition.Fields("jar"), job.Jar, false)
	check(definition.Fields("python"), job.Python, true)
	for i, file := range job.Files {
		check(definition.Fields("files").Index(i), file, true)
	}
}

// LocalFiles lists the paths that are uploaded.
func (Format) LocalFiles(spec app.Spec) []string {
	var paths []string
	for _, file := range jobOf(spec.Objects[0].Source).ownFiles() {
		if file.isLocal() {
			paths = append(paths, string(file))
		}
	}
	return paths
}

// ID is the name, which stays the same from one submission to the next.
func (Format) ID(spec app.Spec) string {
	if len(spec.Objects) == 0 {
		return ""
	}
	return spec.Objects[0].Key
}

// Classify makes every change but a new name a restart in place, so that history and rollback apply to it.
func (f Format) Classify(comparison app.Comparison) app.Change {
	key := comparison.To.Objects[0].Key
	if _, same := comparison.From.Find(key); !same {
		change := app.Change{Objects: map[string]app.Action{key: app.ActionRecreate}, Replace: "A new name makes another app. The old one is stopped first."}
		if _, stateful := f.Engine.(Stateful); stateful {
			change.DataLoss = []string{"the state of " + f.ID(comparison.From) + ", which a job of another name does not start from"}
		}
		return change
	}
	if len(comparison.Diffs[key]) == 0 && comparison.Restart == "" && comparison.Revive == "" && !app.ReadMemo[memo](comparison.Memo).Interrupted {
		return app.Change{}
	}
	return app.Change{Objects: map[string]app.Action{key: app.ActionRestart}}
}

// Exposure shows the job's files, where it runs, and the settings that are counts or sizes.
func (Format) Exposure(_ string, at definition.Path) app.Exposure {
	switch {
	case at.Is("conf", "*") && countSetting().MatchString(at[1].Field):
		return app.Shown
	case at.Under("args"), at.Under("env"), at.Under("conf"):
		return app.Hidden
	}
	return app.Shown
}

func (Format) CanHold(_ app.Object, at definition.Path) bool { return len(jobType.At(at)) > 0 }

// StoredData is empty: deleting an app leaves its savepoints and checkpoints, and a replace goes on from them.
func (Format) StoredData(app.Object, app.Memo) string { return "" }

// standInFile is in the definition of an imported application that another tool has submitted.
const standInFile File = "file:///unknown"

func standIn(name, queue string) Job {
	return Job{Name: name, Queue: hadoopconf.Queue(queue), Runtime: standInFile, Jar: standInFile, MainClass: "Unknown"}
}
