package cluster

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
)

// YARNRequest is a request that went to a ResourceManager through Endpoints.
type YARNRequest struct {
	Method, Path string
}

func (r YARNRequest) String() string { return r.Method + " " + r.Path }

// YARNInterceptor handles a request in a ResourceManager's place, and may pass it on.
type YARNInterceptor func(w http.ResponseWriter, r *http.Request, resourceManager http.Handler)

// yarnRecorder stands before each ResourceManager, which keeps no log of every write itself.
type yarnRecorder struct {
	mutex       sync.Mutex
	requests    []YARNRequest
	interceptor YARNInterceptor
}

func (y *YARNCluster) startRecorder() {
	for _, manager := range y.layout.Managers() {
		forward := &httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = "http", strings.TrimPrefix(manager.url(), "http://"), ""
			},
			ModifyResponse: y.redirectToRecorder,
			ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if intercept := y.recorder.record(r); intercept != nil {
				intercept(w, r, forward)
				return
			}
			forward.ServeHTTP(w, r)
		}))
		y.t.Cleanup(func() {
			server.CloseClientConnections()
			server.Close()
		})
		y.Endpoints = append(y.Endpoints, strings.Replace(server.URL, "127.0.0.1", "localhost", 1))
		y.Direct = append(y.Direct, manager.url())
	}
}

func (y *YARNCluster) redirectToRecorder(response *http.Response) error {
	for i, direct := range y.Direct {
		if rest, found := strings.CutPrefix(response.Header.Get("Location"), direct); found {
			response.Header.Set("Location", y.Endpoints[i]+rest)
		}
	}
	return nil
}

func (r *yarnRecorder) record(request *http.Request) YARNInterceptor {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.requests = append(r.requests, YARNRequest{Method: request.Method, Path: request.URL.Path})
	return r.interceptor
}

// Requests returns what has gone through Endpoints so far. The handle's own calls do not.
func (y *YARNCluster) Requests() []YARNRequest {
	y.recorder.mutex.Lock()
	defer y.recorder.mutex.Unlock()
	return slices.Clone(y.recorder.requests)
}

// Writes returns the Requests that were no GET.
func (y *YARNCluster) Writes() []YARNRequest {
	return slices.DeleteFunc(y.Requests(), func(r YARNRequest) bool { return r.Method == http.MethodGet })
}

// Intercept hands later requests to Endpoints to interceptor. Nil ends that.
func (y *YARNCluster) Intercept(interceptor YARNInterceptor) {
	y.recorder.mutex.Lock()
	defer y.recorder.mutex.Unlock()
	y.recorder.interceptor = interceptor
}
