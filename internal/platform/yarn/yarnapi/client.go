// Package yarnapi calls the REST APIs of YARN's ResourceManagers and NodeManagers, and signs in to them.
package yarnapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/lazyregexp"
)

const (
	clusterPath  = "/ws/v1/cluster"
	servicesPath = "/app/v1/services"
	// failoverRetryFor outlasts the ten seconds for which ZooKeeper keeps a dead ResourceManager's session.
	failoverRetryFor = 30 * time.Second
)

// Config says where a cluster is and who calls it.
type Config struct {
	// Endpoints are the base URLs of the ResourceManagers, or of a gateway.
	Endpoints []string
	// ServicesEndpoints serve the Services API, where Endpoints do not.
	ServicesEndpoints []string
	User              string
	// Password turns on basic authentication.
	Password string
	// Kerberos turns on SPNEGO.
	Kerberos *Kerberos
	TLS      httpapi.TLS
}

// Client is safe for concurrent use.
type Client struct {
	cluster  *httpapi.Client
	services *httpapi.Client
	nodes    *httpapi.Client
	// proxy and ownProxy reach masters: through the ResourceManagers, and through a web proxy that runs apart from them.
	proxy, ownProxy *httpapi.Client
	user            string
}

// New checks the settings and reads the files that they name. It contacts nobody.
func New(config Config) (*Client, error) {
	signIn, err := newSignIn(config)
	if err != nil {
		return nil, err
	}
	connect := func(platform string, endpoints []string, base func(string) string, signer httpapi.Signer) (*httpapi.Client, error) {
		settings := httpapi.Config{
			Platform: platform, TLS: config.TLS, Signer: signer, Classify: classifyResponse,
			// A cluster with the CSRF filter on refuses writes without this header, whatever its value.
			Header: http.Header{"X-Xsrf-Header": {"appdeploy"}},
		}
		for _, endpoint := range endpoints {
			settings.Endpoints = append(settings.Endpoints, base(endpoint))
		}
		if len(endpoints) > 1 {
			settings.RetryFor = failoverRetryFor
		}
		return httpapi.New(settings)
	}

	client := &Client{user: signIn.user}
	if client.cluster, err = connect("YARN", config.Endpoints, clusterBase, signIn.managers); err != nil {
		return nil, err
	}
	servicesEndpoints := config.ServicesEndpoints
	if len(servicesEndpoints) == 0 {
		servicesEndpoints = config.Endpoints
	}
	if client.services, err = connect("YARN's Services API", servicesEndpoints, servicesBase, signIn.managers); err != nil {
		return nil, err
	}
	if client.proxy, err = newProxyClient(config, signIn.managers); err != nil {
		return nil, err
	}
	if client.ownProxy, err = newProxyClient(config, signIn.nodes); err != nil {
		return nil, err
	}
	client.nodes, err = connect("the NodeManager", config.Endpoints, clusterBase, signIn.nodes)
	return client, err
}

// User is who the cluster takes the caller for.
func (c *Client) User() string { return c.user }

// Endpoints returns the ResourceManagers' base URLs in their given order, without credentials.
func (c *Client) Endpoints() []string {
	endpoints := c.cluster.Endpoints()
	for i, endpoint := range endpoints {
		endpoints[i] = root(endpoint)
	}
	return endpoints
}

// root strips what people paste along with an address: the path of an API or of the web UI.
func root(endpoint string) string {
	endpoint = strings.TrimRight(strings.TrimSpace(endpoint), "/")
	for _, suffix := range []string{clusterPath, "/v1/cluster", servicesPath, "/app/v1", "/ws/v1", "/cluster"} {
		if base, found := strings.CutSuffix(endpoint, suffix); found && !strings.HasSuffix(base, "/") {
			return base
		}
	}
	return endpoint
}

// clusterBase allows for Knox, which serves /ws/v1/cluster as /gateway/TOPOLOGY/resourcemanager/v1/cluster.
func clusterBase(endpoint string) string {
	base := root(endpoint)
	isKnox := strings.HasSuffix(base, "/resourcemanager") && !strings.HasSuffix(base, "//resourcemanager")
	if isKnox && !strings.Contains(endpoint, clusterPath) {
		return base + "/v1/cluster"
	}
	return base + clusterPath
}

func servicesBase(endpoint string) string { return root(endpoint) + servicesPath }

// classifyResponse recognizes the answers whose status misleads: a standby's 200, the Services API's 500 for bad
// input, and the 204 with which a Router says that it has found nothing.
func classifyResponse(response *httpapi.Response) httpapi.Verdict {
	switch {
	case response.OK() && standbyNotice().Match(response.Body):
		return httpapi.Standby
	case response.Status == http.StatusNoContent, response.Status == http.StatusInternalServerError && parseRefusal(response).fromServicesAPI:
		return httpapi.Answer
	}
	return httpapi.Unclassified
}

var standbyNotice = lazyregexp.New(`^(This is standby RM|Can not find any active RM|There is no active RM)`)

// call sends a request with body, if any, as JSON, and decodes a successful answer into answer, if any.
func call(ctx context.Context, api *httpapi.Client, request httpapi.Request, body, answer any) (*httpapi.Response, error) {
	if body != nil {
		var err error
		if request.Body, err = json.Marshal(body); err != nil {
			return nil, fmt.Errorf("encoding a request to YARN: %w", err)
		}
	}
	response, err := api.Do(ctx, request)
	if err != nil {
		return nil, err
	}
	return response, decode(response, answer)
}

func decode(response *httpapi.Response, answer any) error {
	if !response.OK() {
		return parseRefusal(response)
	}
	if answer == nil {
		return nil
	}
	return response.Decode(answer)
}

// Refusal is an answer other than success. Its status says little: YARN answers 500 to bad input and 404 to a bad body.
type Refusal struct {
	Status  int
	Message string

	code            int
	exception       string
	fromServicesAPI bool
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("YARN answered HTTP %d: %s", r.Status, r.Message)
}

// RefusedWith reports whether err is a Refusal whose message holds one of the fragments.
func RefusedWith(err error, fragments ...string) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && slices.ContainsFunc(fragments, func(fragment string) bool { return strings.Contains(refusal.Message, fragment) })
}

func parseRefusal(response *httpapi.Response) *Refusal {
	type exception struct{ Exception, Message string }
	var body struct {
		exception
		RemoteException exception
		Diagnostics     string
		Code            int
	}
	if json.Unmarshal(response.Body, &body) != nil {
		return &Refusal{Status: response.Status, Message: response.Summary()}
	}
	return &Refusal{
		Status:          response.Status,
		Message:         strings.TrimSpace(cmp.Or(body.Diagnostics, body.RemoteException.Message, body.Message, "no reason given")),
		code:            body.Code,
		exception:       cmp.Or(body.RemoteException.Exception, body.Exception),
		fromServicesAPI: body.Diagnostics != "",
	}
}

// asNotFound turns the NotFoundException that names id into app.ErrNotFound. A gateway's own 404 stays an error.
func asNotFound(err error, id string) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.exception == "NotFoundException" && strings.Contains(refusal.Message, id) {
		return fmt.Errorf("%s %w", id, app.ErrNotFound)
	}
	return err
}

// isBare404 recognizes a 404 from a host that does not serve the path at all.
func isBare404(err error) bool {
	if unreachable, ok := errors.AsType[*httpapi.UnreachableError](err); ok {
		return slices.ContainsFunc(unreachable.Failures, func(failure httpapi.Failure) bool {
			return failure.Response != nil && failure.Response.Status == http.StatusNotFound
		})
	}
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Status == http.StatusNotFound && !refusal.fromServicesAPI
}

func IsServerError(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Status >= http.StatusInternalServerError
}
