package yarn

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/test/tfcli"
)

// startGateway stands in for Knox, which cannot be installed here. It has Knox's path for the ResourceManager's API,
// and the Services API under another.
func (f *fixture) startGateway(password string) *httptest.Server {
	target, err := url.Parse(f.yarn.Endpoints[0])
	if err != nil {
		f.t.Fatal(err)
	}
	routes := map[string]string{"/gateway/default/resourcemanager/v1/cluster": "/ws/v1/cluster", "/gateway/default/services/app/v1": "/app/v1"}
	gateway := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, given, _ := r.BasicAuth()
		if given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		for outside, inside := range routes {
			if rest, found := strings.CutPrefix(r.URL.Path, outside); found {
				r.URL.Path, r.URL.RawPath, r.URL.RawQuery = inside+rest, "", "user.name="+user+"&"+r.URL.RawQuery
				httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
				return
			}
		}
		http.NotFound(w, r)
	}))
	f.t.Cleanup(gateway.Close)
	return gateway
}

func TestThroughAGatewayAndAStandby(t *testing.T) {
	f := newFixture(t)
	gateway := f.startGateway("open sesame")
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw}))
	viaGateway := func(password, authority string) string {
		return fmt.Sprintf(`provider "appdeploy" {
			yarn = {
				endpoints          = ["%[1]s/gateway/default/resourcemanager"]
				services_endpoints = ["%[1]s/gateway/default/services"]
				user               = %q
				password           = %q
				tls                = { ca_certificate = %s }
			}
		}`, gateway.URL, f.yarn.User, password, tfcli.Quote(authority))
	}
	f.provider = viaGateway("open sesame", authority)
	f.yarn.Intercept(loseFirstAnswer(http.MethodPost, "/app/v1/services"))
	// A task that still runs does not hold up the flex of what depends on it.
	withTask := func(count int) string {
		return f.yarnfile(component("task", 1, sleep, `"restart_policy": "NEVER"`) + "," + component("web", count, sleep, `"dependencies": ["task"]`))
	}
	definition := withTask(1)
	f.configure(service, definition, quickWait)
	f.Apply()
	f.expectEqual("applications", 1, len(f.yarn.Applications()))

	f.provider = viaGateway("wrong", authority)
	f.configure(service, definition, quickWait)
	f.PlanFails("HTTP 401")
	f.provider = viaGateway("open sesame", "")
	f.configure(service, definition, quickWait)
	f.PlanFails("certificate")

	t.Log("with the standby listed first")
	f.provider = fmt.Sprintf(`provider "appdeploy" {
		yarn = { endpoints = [%q, %q] }
	}`, f.yarn.Endpoints[1], f.yarn.Endpoints[0])
	f.Setenv("HADOOP_USER_NAME", f.yarn.User)
	f.configure(service, withTask(2), quickWait)
	f.change(map[string]string{"web": "scale"})
	f.Destroy()
}
