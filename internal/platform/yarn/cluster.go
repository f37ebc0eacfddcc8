// Package yarn deploys and reads services and jobs on Hadoop YARN.
package yarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/engine"
	"terraform-provider-appdeploy/internal/platform/yarn/hadoopconf"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/rollout"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	// parallelReads bounds the requests that one observation or listing has under way.
	parallelReads = 8
	// pollsPerSecond is shared by all waits. Services cannot be read as a list, and each read makes the
	// ResourceManager open a file and call a master.
	pollsPerSecond = 15
)

// Cluster is one YARN cluster for one Terraform run. It serves the data sources, and holds what all reads share.
type Cluster struct {
	api   *yarnapi.Client
	polls *rate.Limiter

	// ownApplications serves a fleet's reads once applicationReads shows that there is one.
	ownApplications          app.Snapshot[map[string]yarnapi.Application]
	applicationReads         atomic.Int32
	upgradesOff, servicesOff app.Snapshot[bool]
	// knownJobs holds the ids of the jobs that this run has submitted or read for a resource.
	knownJobs sync.Map
	// predecessors maps the appName of each app that a resource has read, and a replace would stop, to its queues.Placement.
	// killedJobs holds the names of the running jobs that this run has killed.
	predecessors, killedJobs sync.Map
	// histories maps a redacted health.History, as JSON, to the whole one that a wait goes on from.
	histories sync.Map
	// nodesByHost maps a host's name to the base URL of its NodeManager.
	nodesByHost sync.Map
	// nodes holds each NodeManager's containers, and failedNodes the latest error of each that did not answer.
	nodes       app.Snapshots[string, map[yarnapi.ContainerID]yarnapi.NodeContainer]
	failedNodes sync.Map
	// engineSettings holds those of each Spark or Flink master, and masterOutputs the end of each master's log files.
	engineSettings app.Snapshots[string, engine.Settings]
	masterOutputs  app.Snapshots[yarnapi.ContainerID, yarnapi.Log]
}

// New checks the settings. It contacts nobody.
func New(config yarnapi.Config) (*Cluster, error) {
	api, err := yarnapi.New(config)
	if err != nil {
		return nil, err
	}
	return &Cluster{api: api, polls: rate.NewLimiter(pollsPerSecond, pollsPerSecond)}, nil
}

// Address names the user too, since each has services of their own.
func (c *Cluster) Address() string {
	return strings.Join(slices.Sorted(slices.Values(c.api.Endpoints())), ", ") + " as " + c.api.User()
}

// wrote drops the cached answers after a write.
func (c *Cluster) wrote() {
	c.ownApplications.Invalidate()
	for _, node := range c.nodesByHost.Range {
		url, _ := node.(string)
		c.nodes.For(url).Invalidate()
	}
}

// Cluster asks each ResourceManager what it is.
func (c *Cluster) Cluster(ctx context.Context) (app.Cluster, error) {
	endpoints := c.api.Endpoints()
	managers, failures := make([]yarnapi.Manager, len(endpoints)), make([]error, len(endpoints))
	var asking sync.WaitGroup
	for i := range endpoints {
		asking.Go(func() { managers[i], failures[i] = c.api.Manager(ctx, i) })
	}
	asking.Wait()

	cluster := app.Cluster{Attributes: map[string]string{}}
	for i, manager := range managers {
		health := app.EndpointHealth{URL: endpoints[i]}
		switch {
		case failures[i] != nil:
			health.Message = secrets.PlatformWords(failures[i].Error())
		case manager.State != "STARTED":
			health.Message = secrets.PlatformWords("the ResourceManager is " + manager.State)
		case manager.HAState == "STANDBY":
			health.Healthy, health.Role = true, "standby"
		case manager.HAState == "ACTIVE" || manager.HAState == "":
			health.Healthy, health.Role = true, "leader"
			cluster.Healthy, cluster.Leader = true, endpoints[i]
			cluster.Attributes["cluster_id"] = strconv.FormatInt(manager.ID, 10)
		default:
			health.Message = secrets.PlatformWords("the ResourceManager is " + manager.HAState)
		}
		if cluster.Version == "" || health.Role == "leader" {
			cluster.Version = manager.HadoopVersion
		}
		cluster.Endpoints = append(cluster.Endpoints, health)
	}
	if cluster.Healthy {
		c.addCapacity(ctx, cluster.Attributes)
	}
	return cluster, ctx.Err()
}

func (c *Cluster) addCapacity(ctx context.Context, attributes map[string]string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	capacity, err := c.api.Capacity(ctx)
	if err != nil {
		return
	}
	for name, value := range map[string]int64{
		"active_nodes": capacity.ActiveNodes, "unhealthy_nodes": capacity.UnhealthyNodes, "lost_nodes": capacity.LostNodes,
		"total_memory_mb": capacity.TotalMB, "total_vcores": capacity.TotalVirtualCores,
	} {
		attributes[name] = strconv.FormatInt(value, 10)
	}
}

// WithEnvironment fills what the settings leave open from where Hadoop's command line would take it.
func WithEnvironment(config yarnapi.Config) (yarnapi.Config, error) {
	if len(config.Endpoints) == 0 {
		dir := cmp.Or(os.Getenv("HADOOP_CONF_DIR"), os.Getenv("YARN_CONF_DIR"))
		if dir == "" {
			return config, errors.New(`no YARN cluster is configured: set yarn = { endpoints = ["http://host:8088"] } in the provider block, or HADOOP_CONF_DIR`)
		}
		cluster, err := hadoopconf.Read(dir)
		if err != nil {
			return config, fmt.Errorf("looking for the ResourceManagers in HADOOP_CONF_DIR: %w", err)
		}
		config.Endpoints = cluster.Endpoints
		if cluster.Kerberos && config.Kerberos == nil && config.Password == "" {
			config.Kerberos = &yarnapi.Kerberos{}
		}
	}
	if config.User == "" && config.Kerberos == nil {
		config.User = os.Getenv("HADOOP_USER_NAME")
		if login, err := user.Current(); err == nil && config.User == "" && config.Password == "" {
			config.User = login.Username
		}
	}
	return config, nil
}

// poll asks until done is true, for as long as the patience or, if that is 0, the context lasts. It
// outlasts a failed read, unless that is a denial or the app is gone. what completes "waiting for".
func poll(ctx context.Context, patience time.Duration, what string, done func() (bool, error)) error {
	passing := func(err error) bool { return !errors.Is(err, app.ErrDenied) && !errors.Is(err, app.ErrNotFound) }
	return rollout.Poll{What: what, Patience: patience, Passing: passing}.Until(ctx, func(time.Time) (bool, error) { return done() })
}
