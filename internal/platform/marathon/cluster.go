package marathon

import (
	"context"
	"errors"
	"maps"
	"net"
	"strings"
	"sync"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/secrets"
)

var infoRequest = httpapi.Request{Path: []string{"v2", "info"}}

// serverInfo is the harmless part of /v2/info, whose ZooKeeper address may hold a password.
type serverInfo struct {
	Version, Leader, FrameworkID string
	Config                       struct {
		FrameworkName        string `json:"framework_name"`
		MesosLeaderURL       string `json:"mesos_leader_ui_url"`
		Role                 string `json:"mesos_role"`
		Network              string `json:"default_network_name"`
		Features             []string
		NewGroupsEnforceRole string `json:"new_group_enforce_role"`
		MinPort              int    `json:"local_port_min"`
		MaxPort              int    `json:"local_port_max"`
	} `json:"marathon_config"`

	// forbidden says why the server would not tell. Rights to apps do not include this call on DC/OS.
	forbidden error
}

func (c *Client) readInfo(ctx context.Context) (serverInfo, error) {
	return c.info.Get(ctx, time.Time{}, func(ctx context.Context) (serverInfo, error) {
		info, err := get[serverInfo](ctx, c, infoRequest)
		if !isForbidden(err) {
			return info, err
		}
		leader, _ := c.leader.Load().(string)
		_, leader, _ = strings.Cut(leader, "://")
		return serverInfo{Leader: leader, forbidden: err}, nil
	})
}

func (i serverInfo) server() appdef.Server {
	return appdef.Server{
		Version: appdef.ParseVersion(i.Version), MinPort: i.Config.MinPort, MaxPort: i.Config.MaxPort,
		Role: i.Config.Role, Network: i.Config.Network,
	}
}

func (i serverInfo) attributes() map[string]string {
	attributes := map[string]string{
		"version": i.Version, "framework_id": i.FrameworkID, "framework_name": i.Config.FrameworkName, "mesos_leader_url": i.Config.MesosLeaderURL,
	}
	maps.DeleteFunc(attributes, func(_, value string) bool { return value == "" })
	return attributes
}

func (i serverInfo) master() app.Master {
	if i.Leader == "" {
		return app.Master{State: app.MasterUnknown, Diagnostics: secrets.PlatformWords("Marathon names no leader."), Attributes: i.attributes()}
	}
	host, _, err := net.SplitHostPort(i.Leader)
	if err != nil {
		host = i.Leader
	}
	return app.Master{State: app.MasterRunning, PlatformState: "leader", ID: i.Leader, Host: host, Attributes: i.attributes()}
}

// Cluster asks every endpoint for itself.
func (c *Client) Cluster(ctx context.Context) (app.Cluster, error) {
	endpoints := c.api.Endpoints()
	cluster := app.Cluster{Endpoints: make([]app.EndpointHealth, len(endpoints))}
	infos, failures := make([]serverInfo, len(endpoints)), make([]error, len(endpoints))
	var probes sync.WaitGroup
	for i, endpoint := range endpoints {
		probes.Go(func() {
			cluster.Endpoints[i] = app.EndpointHealth{URL: endpoint}
			if infos[i], cluster.Endpoints[i].Role, failures[i] = c.probe(ctx, endpoint); failures[i] != nil {
				cluster.Endpoints[i].Message = secrets.PlatformWords(failures[i].Error())
			}
		})
	}
	probes.Wait()
	for i, info := range infos {
		cluster.Endpoints[i].Healthy = failures[i] == nil
		if failures[i] == nil && !cluster.Healthy {
			cluster.Healthy, cluster.Version, cluster.Leader, cluster.Attributes = true, info.Version, info.Leader, info.attributes()
		}
	}
	// Wrong credentials say nothing about the cluster.
	if err := errors.Join(failures...); !cluster.Healthy && errors.Is(err, app.ErrDenied) {
		return cluster, err
	}
	return cluster, ctx.Err()
}

func (c *Client) probe(ctx context.Context, endpoint string) (info serverInfo, role string, err error) {
	response, err := c.api.DoAt(ctx, endpoint, infoRequest)
	switch {
	case err != nil:
		return info, "", err
	case !response.OK():
		return info, "", readRefusal(response)
	case response.Decode(&info) != nil || info.Version == "":
		return info, "", errors.New("the answer is not Marathon's")
	case info.Leader == "":
		return info, "", errors.New("no leader is elected")
	case response.Header.Get("X-Marathon-Via") != "":
		// A standby forwards the call, so only this header tells it from the leader.
		return info, "standby", nil
	}
	return info, "leader", nil
}
