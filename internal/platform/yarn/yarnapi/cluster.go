package yarnapi

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
)

// Manager is what one ResourceManager says of itself. A standby answers too.
type Manager struct {
	// ID is the cluster's: the time at which it started.
	ID                            int64
	State, HAState, HadoopVersion string
}

// Manager asks the ResourceManager at one of Endpoints, by index, once.
func (c *Client) Manager(ctx context.Context, index int) (Manager, error) {
	response, err := c.cluster.DoAt(ctx, c.cluster.Endpoints()[index], httpapi.Request{Path: []string{"info"}})
	if err != nil {
		return Manager{}, err
	}
	var answer struct{ ClusterInfo Manager }
	if err = decode(response, &answer); err == nil && answer.ClusterInfo.State == "" {
		err = errors.New("the answer describes no ResourceManager")
	}
	return answer.ClusterInfo, err
}

// Capacity is the cluster's size.
type Capacity struct {
	ActiveNodes, UnhealthyNodes, LostNodes int64
	TotalMB, TotalVirtualCores             int64
}

func (c *Client) Capacity(ctx context.Context) (Capacity, error) {
	var answer struct{ ClusterMetrics Capacity }
	_, err := call(ctx, c.cluster, httpapi.Request{Path: []string{"metrics"}}, nil, &answer)
	return answer.ClusterMetrics, err
}

// UpgradesOff reports whether the ResourceManager's configuration shows that it refuses all upgrades.
// It is false where that page is out of reach, as behind a gateway or for a user who is no administrator.
func (c *Client) UpgradesOff(ctx context.Context) bool {
	on, err := c.switchedOn(ctx, "yarn.service.upgrade.enabled")
	if errors.Is(err, app.ErrNotFound) {
		// An unset property and a missing page both answer 404. Where services run, this one is set.
		pageExists, _ := c.switchedOn(ctx, "yarn.webapp.api-service.enable")
		return pageExists
	}
	return err == nil && !on
}

// ServicesOff reports whether the Services API is missing, without the retries that a read of a service gets.
func (c *Client) ServicesOff(ctx context.Context) bool {
	_, err := c.askOnce(ctx, servicesBase, httpapi.Request{Path: []string{"version"}})
	return errors.Is(err, app.ErrNotFound)
}

func (c *Client) switchedOn(ctx context.Context, name string) (bool, error) {
	value, err := c.property(ctx, name)
	return strings.EqualFold(value, "true"), err
}

func (c *Client) property(ctx context.Context, name string) (string, error) {
	response, err := c.askOnce(ctx, root, httpapi.Request{Path: []string{"conf"}, Query: url.Values{"name": {name}}})
	if err != nil {
		return "", err
	}
	var answer struct{ Property struct{ Key, Value string } }
	if err := decode(response, &answer); err != nil || answer.Property.Key != name {
		return "", errors.New("the answer holds no property")
	}
	return strings.TrimSpace(answer.Property.Value), nil
}

// askOnce returns the first answer from the hosts of the Services API, or app.ErrNotFound for any kind of 404.
func (c *Client) askOnce(ctx context.Context, base func(string) string, request httpapi.Request) (response *httpapi.Response, err error) {
	request.Timeout = nodeTimeout
	for _, endpoint := range c.services.Endpoints() {
		response, err = c.services.DoAt(ctx, base(endpoint), request)
		if isBare404(err) || err == nil && isBare404(decode(response, nil)) {
			return nil, app.ErrNotFound
		}
		if err == nil {
			break
		}
	}
	return response, err
}
