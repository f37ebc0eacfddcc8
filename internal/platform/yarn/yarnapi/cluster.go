package yarnapi

import (
	"context"
	"errors"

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

// Capacity asks the active ResourceManager.
func (c *Client) Capacity(ctx context.Context) (Capacity, error) {
	var answer struct{ ClusterMetrics Capacity }
	_, err := call(ctx, c.cluster, httpapi.Request{Path: []string{"metrics"}}, nil, &answer)
	return answer.ClusterMetrics, err
}
