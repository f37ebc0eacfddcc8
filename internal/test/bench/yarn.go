package main

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

// yarnApps is small because each app has one or two Java processes.
const yarnApps = 10

var yarnID = regexp.MustCompile(`(application|appattempt|container)_\w+|u\d+-\d+`)

// onYARN gives the fleet a user of its own.
func (b *bench) onYARN(f *fleet) *cluster.YARNCluster {
	yarn := cluster.YARN(b.t)
	f.set("endpoint", yarn.Endpoints[0])
	f.set("user", yarn.User)
	f.watch = watchLog(yarn.Requests, func(r cluster.YARNRequest) string { return yarnID.ReplaceAllString(r.String(), "ID") })
	return yarn
}

func (b *bench) yarnServices() {
	const services = "%s YARN services"
	b.apart(func(b *bench) {
		fleets := b.lineUp("yarn.tf", yarnApps, func(f *fleet) { b.onYARN(f) })
		b.life(fleets, services, func() { b.compare(fleets, emptyPlan(services)) })
	})
}

func (b *bench) spark() {
	b.engineApps("%s Spark apps", "spark.tf", cluster.Spark(b.t, programs.Spark))
}

func (b *bench) flink() {
	b.engineApps("%s Flink apps", "flink.tf", cluster.Flink(b.t, programs.Flink))
}

func (b *bench) engineApps(apps, config string, engine cluster.Engine) {
	b.apart(func(b *bench) {
		fleets := b.lineUp(config, yarnApps, func(f *fleet) {
			yarn := b.onYARN(f)
			hdfs := yarn.HDFS()
			f.Write("engine.tf", b.config("engine.tf"))
			f.set("webhdfs", b.watchNameNode(f, hdfs.Endpoint))
			f.set("staging_dir", hdfs.URL+hdfs.Home)
			f.set("runtime", "file://"+engine.Jars)
			f.set("jar", engine.Job)
			f.Write("idle.sh", "exec sleep 30d\n")
			f.set("idle_script", filepath.Join(f.Dir, "idle.sh"))
			f.set("java_options", yarn.JavaOptions())
		})
		b.life(fleets, apps, func() { b.compare(fleets, emptyPlan(apps)) })
	})
}

// watchNameNode returns the address of a proxy whose requests count as the fleet's.
func (b *bench) watchNameNode(f *fleet, endpoint string) string {
	target, err := url.Parse(endpoint)
	b.check(err)
	var mutex sync.Mutex
	var operations []string
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		mutex.Lock()
		defer mutex.Unlock()
		operations = append(operations, r.In.URL.Query().Get("op"))
		r.SetURL(target)
	}})
	b.t.Cleanup(proxy.Close)
	watchYARN, watchHDFS := f.watch, watchLog(func() []string {
		mutex.Lock()
		defer mutex.Unlock()
		return operations
	}, func(operation string) string { return "WebHDFS " + operation })
	f.watch = func() func() []string {
		yarn, hdfs := watchYARN(), watchHDFS()
		return func() []string { return slices.Concat(yarn(), hdfs()) }
	}
	return proxy.URL
}
