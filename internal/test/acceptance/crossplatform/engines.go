package crossplatform

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

// engineApp is a Spark or Flink app with one worker, whose job runs the program.
type engineApp struct {
	yarnJob
	engine cluster.Engine
	conf   map[string]string
	// gateway serves the ResourceManager and WebHDFS at one address, so that one proxy can break both.
	gateway, stagingDir string
}

func newEngineApp(t *testing.T, kind Kind) engineApp {
	cluster.Long(t)
	e := engineApp{yarnJob: newYARNJob(t)}
	hdfs, options := e.cluster.HDFS(), e.cluster.JavaOptions()
	if kind == Spark {
		e.engine, e.conf = cluster.Spark(t, programs.Spark), map[string]string{
			"spark.executor.instances": "1", "spark.yarn.maxAppAttempts": "1", "spark.driver.extraJavaOptions": options, "spark.executor.extraJavaOptions": options,
		}
	} else {
		e.engine, e.conf = cluster.Flink(t, programs.Flink), map[string]string{"env.java.opts.all": options}
	}
	gateway := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		server := e.cluster.Direct[0]
		if strings.HasPrefix(r.In.URL.Path, "/webhdfs/") {
			server = hdfs.Endpoint
		}
		target, _ := url.Parse(server)
		r.SetURL(target)
	}})
	t.Cleanup(gateway.Close)
	e.gateway, e.stagingDir = gateway.URL, hdfs.URL+hdfs.Home
	return e
}

func (e engineApp) upstream() faultproxy.Options { return faultproxy.Options{Upstream: e.gateway} }

func (e engineApp) settings(via *faultproxy.Proxy) string {
	return fmt.Sprintf("yarn = { endpoints = [%[1]q], webhdfs_endpoints = [%[1]q], user = %q, staging_dir = %q }", via.URL(), e.cluster.User, e.stagingDir)
}

func (e engineApp) definition(app App) string {
	definition, _ := json.Marshal(map[string]any{
		"name": e.name, "runtime": "file://" + e.engine.Jars, "jar": e.engine.Job, "main_class": e.engine.MainClass, "conf": e.conf,
		"args": []string{"script", e.path("app.sh"), string(app.Behaviour)}, "env": map[string]string{"RELEASE": app.Release, "SECRET": app.Secret},
	})
	return string(definition)
}
