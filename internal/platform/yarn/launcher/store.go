package launcher

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/hadoopconf"
	"terraform-provider-appdeploy/internal/platform/yarn/webhdfs"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// Settings are the provider's. Each may be empty.
type Settings struct {
	WebHDFSEndpoints []string
	StagingDir       string
	TokenRenewer     string
}

// Storage is the cluster's HDFS.
type Storage struct {
	HDFS *webhdfs.Client
	// nameNode is the host part of URLs. Where it is empty, the cluster takes its default file system.
	nameNode, stagingDir string
	// tokenRenewer is empty if the cluster takes the user's word for who they are, and so has no tokens.
	tokenRenewer string
}

// Connect fills what the settings leave open from HADOOP_CONF_DIR. It contacts nobody.
func Connect(settings Settings, config yarnapi.Config, user string) (Storage, error) {
	staging, err := url.Parse(cmp.Or(settings.StagingDir, "/user/"+url.PathEscape(user)+"/.appdeploy"))
	if err != nil || cmp.Or(staging.Scheme, "hdfs") != "hdfs" || !path.IsAbs(staging.Path) {
		return Storage{}, errors.New("the provider's yarn.staging_dir must be an absolute path on HDFS, or an hdfs: URL")
	}
	storage := Storage{nameNode: staging.Host, stagingDir: path.Clean(staging.Path)}
	if settings.StagingDir != "" {
		// Names are per user, and several may share the folder.
		storage.stagingDir = path.Join(storage.stagingDir, user)
	}
	if dir := cmp.Or(os.Getenv("HADOOP_CONF_DIR"), os.Getenv("YARN_CONF_DIR")); dir != "" && len(settings.WebHDFSEndpoints) == 0 {
		found, err := hadoopconf.ReadHDFS(dir, staging.Host)
		if err != nil {
			return Storage{}, fmt.Errorf("looking for the NameNodes in HADOOP_CONF_DIR: %w", err)
		}
		storage.nameNode, settings.WebHDFSEndpoints = found.NameNode, found.Endpoints
	}
	if len(settings.WebHDFSEndpoints) == 0 {
		return Storage{}, errors.New(`no WebHDFS is configured: set webhdfs_endpoints = ["http://host:9870"] in the provider's yarn setting, or HADOOP_CONF_DIR`)
	}
	if config.Kerberos != nil || config.Password != "" {
		storage.tokenRenewer = cmp.Or(settings.TokenRenewer, "yarn")
	}
	signer, err := yarnapi.NewSigner(config)
	if err == nil {
		storage.HDFS, err = webhdfs.New(settings.WebHDFSEndpoints, config.TLS, signer)
	}
	return storage, err
}

// URL returns the URL of a path, as the cluster's own processes need it.
func (s Storage) URL(path string) string {
	return "hdfs://" + s.nameNode + (&url.URL{Path: path}).EscapedPath()
}

// PathOf returns the path of a URL, if that is known to be on this HDFS.
func (s Storage) PathOf(location string) (string, bool) {
	parsed, err := url.Parse(location)
	if err != nil || parsed.Scheme != "hdfs" || parsed.Host != "" && parsed.Host != s.nameNode {
		return "", false
	}
	return path.Clean(parsed.Path), true
}

// Store is one app's folder on HDFS, and the cluster that runs the app.
type Store struct {
	Storage
	API *yarnapi.Client
	// Dir holds recordFile, uploadsDir and runsDir, and what the engine puts there.
	Dir string
}

const (
	recordFile = "/release.json"
	// uploadsDir has each local file under its digest. runsDir has a folder for each application, which its engine deletes at the end.
	uploadsDir, runsDir = "/files", "/runs"
)

// record is what HDFS keeps of an app's latest submission. YARN does not show a definition, and Terraform saves
// nothing of an apply that is killed, so each step is written here before it is taken.
type record struct {
	Application string `json:"application"`
	// Job has placeholders in place of secrets.
	Job Job `json:"job"`
	// Restart holds the tokens of app.Comparison that the submission has carried out.
	Restart string `json:"restart,omitempty"`
	// StartsFrom is the savepoint or checkpoint that the application was given.
	StartsFrom string `json:"starts_from,omitempty"`
	Step       step   `json:"step"`
}

type step string

const (
	// stepSubmitting: the predecessor has ended, and the ResourceManager may not have the application yet.
	stepSubmitting step = "submitting"
	stepSubmitted  step = "submitted"
	// stepStopping: an apply has set out to stop the application, in order to start its successor.
	stepStopping step = "stopping"
)

// read returns the zero record if there is none.
func (s Store) read(ctx context.Context) (record, error) {
	var saved record
	err := s.HDFS.ReadJSON(ctx, s.Dir+recordFile, &saved)
	if errors.Is(err, app.ErrNotFound) {
		return record{}, nil
	}
	return saved, err
}

func (s Store) write(ctx context.Context, saved record) error {
	encoded, _ := json.Marshal(saved) // A record holds only strings.
	return s.HDFS.Write(ctx, s.Dir+recordFile, encoded)
}

// Resource is a file or a folder on HDFS that YARN puts into a container.
type Resource struct {
	// Name is its name in the container.
	Name, URL string
	webhdfs.Status
	// Unpack is true for an archive.
	Unpack bool
}

func (s Store) resource(ctx context.Context, name, path string) (Resource, error) {
	status, err := s.HDFS.Stat(ctx, path)
	return Resource{Name: name, URL: s.URL(path), Status: status}, err
}

// locate finds a file on HDFS, and uploads it first if need be, from whichever of the local paths has its content.
func (s Store) locate(ctx context.Context, file File, name string, local []File) (Resource, error) {
	if file.scheme() == "hdfs" {
		found, err := s.resource(ctx, name, file.Path())
		if parsed, _ := url.Parse(string(file)); parsed != nil && parsed.Host != "" {
			found.URL = string(file)
		}
		return found, err
	}
	target := s.Dir + uploadsDir + "/" + uploadName(file)
	if found, err := s.resource(ctx, name, target); !errors.Is(err, app.ErrNotFound) {
		return found, err
	}
	for _, candidate := range local {
		if content, err := os.ReadFile(string(candidate)); err == nil && fmt.Sprintf("%x", sha256.Sum256(content)) == file.digest() {
			if err := s.HDFS.Write(ctx, target, content); err != nil {
				return Resource{}, err
			}
			return s.resource(ctx, name, target)
		}
	}
	return Resource{}, fmt.Errorf("%s is not on HDFS, and no local file has that content: if it was rebuilt after the plan, plan again", file)
}

func uploadName(file File) string { return file.digest() + "-" + file.Name() }

// prune removes the uploads that none of the files is, and the folders of all applications but one.
func (s Store) prune(ctx context.Context, needed []File, applicationID string) error {
	keep := []string{applicationID}
	for _, file := range needed {
		keep = append(keep, uploadName(file))
	}
	for _, dir := range []string{s.Dir + uploadsDir, s.Dir + runsDir, s.Dir} {
		entries, err := s.HDFS.List(ctx, dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			// In the app's own folder, only what a killed write has left may go.
			if slices.Contains(keep, entry.Name) || dir == s.Dir && !strings.HasSuffix(entry.Name, ".part") {
				continue
			}
			if err := s.HDFS.Remove(ctx, dir+"/"+entry.Name); err != nil {
				return err
			}
		}
	}
	return nil
}
