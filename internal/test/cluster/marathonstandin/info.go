package marathonstandin

import "net/http"

type serverInfo struct {
	Name        string       `json:"name"`
	Version     Version      `json:"version"`
	BuildRef    string       `json:"buildref"`
	Elected     bool         `json:"elected"`
	Leader      string       `json:"leader"`
	FrameworkID string       `json:"frameworkId"`
	Config      serverConfig `json:"marathon_config"`
	ZooKeeper   struct {
		URL string `json:"zk"`
	} `json:"zookeeper_config"`
}

// serverConfig holds those of Marathon's settings that decide defaults or that a client shows.
type serverConfig struct {
	DefaultNetwork       *string  `json:"default_network_name"`
	Features             []string `json:"features"`
	FrameworkName        string   `json:"framework_name"`
	HA                   bool     `json:"ha"`
	Hostname             string   `json:"hostname"`
	PortMax              int      `json:"local_port_max"`
	PortMin              int      `json:"local_port_min"`
	Master               string   `json:"master"`
	BridgeName           string   `json:"mesos_bridge_name"`
	MesosLeaderURL       string   `json:"mesos_leader_ui_url"`
	NewGroupsEnforceRole string   `json:"new_group_enforce_role,omitempty"`
	MesosRole            *string  `json:"mesos_role"`
}

const (
	bridgeName     = "mesos-bridge"
	mesosRole      = "marathon"
	minServicePort = 10000
)

func (s *Server) info(*http.Request) answer {
	info := serverInfo{
		Name: "marathon", Version: s.release, BuildRef: "stand-in", Elected: true,
		Leader: s.address(s.leader), FrameworkID: "11111111-2222-3333-4444-555555555555-0000",
		Config: serverConfig{
			Features: []string{}, FrameworkName: "marathon", HA: true, Hostname: "127.0.0.1",
			PortMax: s.options.MaxServicePort, PortMin: minServicePort,
			Master: "127.0.0.1:5050", BridgeName: bridgeName, MesosLeaderURL: "http://127.0.0.1:5050/",
		},
	}
	info.ZooKeeper.URL = "zk://127.0.0.1:2181/marathon"
	if s.release == Version015 {
		info.ZooKeeper.URL = "zk://marathon:zookeeper-password@127.0.0.1:2181/marathon" // unmasked before 1.7
	}
	if s.hasRoles() {
		info.Config.NewGroupsEnforceRole = "Off"
	}
	if s.options.DefaultNetwork != "" {
		info.Config.DefaultNetwork = &s.options.DefaultNetwork
	}
	if !s.options.Bare {
		info.Config.Features = []string{"secrets", "external_volumes", "gpu_resources"}
		info.Config.MesosRole = new(mesosRole)
	}
	return reply(http.StatusOK, info)
}

func (s *Server) showLeader(*http.Request) answer {
	return reply(http.StatusOK, map[string]string{"leader": s.address(s.leader)})
}

func (s *Server) abdicate(*http.Request) answer {
	s.failover()
	return reply(http.StatusOK, errorBody{Message: "Leadership abdicated"})
}
