// Package launcher deploys the applications of a processing engine on YARN. It holds what Spark and Flink share: the
// definition, the files on HDFS, and the way from one submission to the next.
package launcher

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// Engine is what differs between Spark and Flink.
type Engine interface {
	// Name is in lower case, and ApplicationType is what the engine's own client tells YARN.
	Name() string
	ApplicationType() string
	// Normalize refuses what the engine cannot run, and gives the keys of job.Conf their one spelling.
	Normalize(job Job, reader *schema.Reader)
	// Launch says how to start the master.
	Launch(run Run) (Launch, error)
}

// Stateful is an Engine whose jobs never end by themselves, and hand their state to their successors.
type Stateful interface {
	// Stop asks a running application to save its state and end, and returns where the state is. If that fails,
	// working tells whether the job may still hold state that it has not saved.
	Stop(ctx context.Context, store Store, application yarnapi.Application, job Job) (location string, working bool, err error)
	// LatestState returns the newest state that an application has left on HDFS, or "".
	LatestState(ctx context.Context, store Store, applicationID string, job Job) (string, error)
	// StateSetting is the key of Conf with which a user names the state to start from.
	StateSetting() string
}

// Job is a definition.
type Job struct {
	Name      string            `json:"name"`
	Queue     string            `json:"queue,omitempty"`
	Runtime   File              `json:"runtime"`
	Jar       File              `json:"jar,omitempty"`
	Python    File              `json:"python,omitempty"`
	MainClass string            `json:"main_class,omitempty"`
	Args      []string          `json:"args,omitempty"`
	Files     []File            `json:"files,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	Conf      map[string]string `json:"conf,omitempty"`
}

// jobOf takes a tree that has passed the schema.
func jobOf(tree definition.Object) Job {
	job := Job{Env: map[string]string{}, Conf: map[string]string{}}
	_ = json.Unmarshal(definition.Marshal(tree), &job) // The schema has checked each type.
	return job
}

func (j Job) tree() definition.Object {
	encoded, _ := json.Marshal(j) // A Job holds only strings.
	tree, _ := definition.Unmarshal(encoded)
	return definition.At[definition.Object](tree)
}

// ownFiles lists the job's files, without the engine's.
func (j Job) ownFiles() []File {
	return slices.DeleteFunc(append([]File{j.Jar, j.Python}, j.Files...), func(file File) bool { return file == "" })
}

// EnvNames returns the names of the variables, in order.
func (j Job) EnvNames() []string { return slices.Sorted(maps.Keys(j.Env)) }

// File is a local path, a URL on the cluster, or an upload: "sha256:DIGEST/NAME".
type File string

const (
	uploadScheme = "sha256"
	// AppJar is the name of the job's jar in a container. The name that a build gives it does not matter.
	AppJar = "__app__.jar"
)

// scheme is empty for a local path. One letter is a drive on Windows.
func (f File) scheme() string {
	scheme, rest, found := strings.Cut(string(f), ":")
	if !found || len(scheme) < 2 || strings.ContainsAny(scheme, `/\`) || scheme != uploadScheme && !strings.HasPrefix(rest, "/") {
		return ""
	}
	return strings.ToLower(scheme)
}

func (f File) isLocal() bool { return f != "" && f.scheme() == "" }

// OnNodes reports whether each node has the file at Path.
func (f File) OnNodes() bool { return f.scheme() == "file" }

// Path is the path of a URL.
func (f File) Path() string {
	parsed, err := url.Parse(string(f))
	if err != nil {
		return ""
	}
	return parsed.Path
}

// Name is the file's name in a container.
func (f File) Name() string {
	if f.isLocal() || f.scheme() == uploadScheme {
		return path.Base(strings.ReplaceAll(string(f), `\`, "/"))
	}
	return path.Base(f.Path())
}

// digest is empty unless the file is an upload.
func (f File) digest() string {
	rest, isUpload := strings.CutPrefix(string(f), uploadScheme+":")
	if !isUpload {
		return ""
	}
	digest, _, _ := strings.Cut(rest, "/")
	return digest
}
