package yarn

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-appdeploy/internal/test/cluster"
)

// whileTheFileIsRewritten lets the ResourceManager find a service's stored file empty or cut short, at the first try of
// each write. A master leaves it so for a moment after an upgrade. Each such refusal is counted.
func (f *fixture) whileTheFileIsRewritten(refusals *atomic.Int32) cluster.YARNInterceptor {
	var tries atomic.Int32
	path := f.yarn.StoredYarnfile(f.name)
	return func(w http.ResponseWriter, r *http.Request, resourceManager http.Handler) {
		if r.Method != http.MethodPut || tries.Add(1)%2 == 0 {
			resourceManager.ServeHTTP(w, r)
			return
		}
		whole, err := os.ReadFile(path)
		if err == nil {
			err = os.Truncate(path, int64(len(whole)/2)*int64(refusals.Load()%2))
		}
		answer := httptest.NewRecorder()
		resourceManager.ServeHTTP(answer, r)
		if err != nil || os.WriteFile(path, whole, 0o600) != nil || answer.Code != http.StatusInternalServerError {
			f.t.Errorf("cutting %s: %v, and the answer is %d", path, err, answer.Code)
		}
		refusals.Add(1)
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // The provider reports an answer that does not arrive.
	}
}

func TestWritesOutlastARewriteOfTheStoredFile(t *testing.T) {
	f := newFixture(t)
	f.configure(service, f.yarnfile(component("web", 1, sleep), `"lifetime": 36000`), quickWait)
	f.Apply()

	var refusals atomic.Int32
	f.yarn.Intercept(f.whileTheFileIsRewritten(&refusals))
	scaled := f.yarnfile(component("web", 2, sleep), `"lifetime": 72000`)
	f.configure(service, scaled, quickWait)
	f.change(map[string]string{"web": "scale"})
	f.configure(service, strings.Replace(scaled, sleep, "sleep 8888", 1), quickWait)
	f.change(map[string]string{"web": "restart"}, "web-0", "web-1")
	f.expectEqual("refusals of a flex, a lifetime and an upgrade", int32(3), refusals.Load())
}
