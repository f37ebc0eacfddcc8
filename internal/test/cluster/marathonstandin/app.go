package marathonstandin

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
)

type labels = map[string]string

// app is a definition, in the form that Marathon 1.8 reads and prints. Parts that the stand-in only stores are raw.
type app struct {
	ID                    string                     `json:"id"`
	AcceptedResourceRoles []string                   `json:"acceptedResourceRoles,omitzero"`
	Args                  []string                   `json:"args,omitempty"`
	BackoffFactor         float64                    `json:"backoffFactor"`
	BackoffSeconds        int                        `json:"backoffSeconds"`
	Cmd                   string                     `json:"cmd,omitempty"`
	Check                 json.RawMessage            `json:"check,omitempty"`
	Constraints           [][]string                 `json:"constraints,omitempty"`
	Container             *container                 `json:"container,omitempty"`
	CPUs                  float64                    `json:"cpus"`
	Dependencies          []string                   `json:"dependencies,omitempty"`
	Disk                  float64                    `json:"disk"`
	Env                   map[string]json.RawMessage `json:"env,omitempty"`
	Executor              string                     `json:"executor"`
	ExecutorResources     json.RawMessage            `json:"executorResources,omitempty"`
	Fetch                 []download                 `json:"fetch,omitempty"`
	HealthChecks          []healthCheck              `json:"healthChecks,omitempty"`
	Instances             int                        `json:"instances"`
	Labels                labels                     `json:"labels"`
	MaxLaunchDelaySeconds *int                       `json:"maxLaunchDelaySeconds"`
	Mem                   float64                    `json:"mem"`
	GPUs                  int                        `json:"gpus"`
	Networks              []network                  `json:"networks"`
	PortDefinitions       []portDefinition           `json:"portDefinitions,omitzero"`
	ReadinessChecks       []readinessCheck           `json:"readinessChecks,omitempty"`
	Residency             json.RawMessage            `json:"residency,omitempty"`
	RequirePorts          bool                       `json:"requirePorts"`
	ResourceLimits        json.RawMessage            `json:"resourceLimits,omitempty"`
	Role                  string                     `json:"role,omitempty"`
	Secrets               map[string]json.RawMessage `json:"secrets,omitempty"`
	KillGracePeriod       *int                       `json:"taskKillGracePeriodSeconds,omitempty"`
	TTY                   *bool                      `json:"tty,omitempty"`
	UpgradeStrategy       *upgradeStrategy           `json:"upgradeStrategy"`
	User                  *string                    `json:"user,omitempty"`
	Version               string                     `json:"version,omitempty"`
	VersionInfo           versionInfo                `json:"versionInfo,omitzero"`
	KillSelection         string                     `json:"killSelection"`
	UnreachableStrategy   json.RawMessage            `json:"unreachableStrategy"`

	// Pod is the definition of a pod, without its version and role. The other fields then say how it runs.
	Pod json.RawMessage `json:"pod,omitempty"`

	// The old spellings, which normalizing erases.
	IPAddress *ipAddress `json:"ipAddress,omitempty"`
	Ports     []int      `json:"ports,omitzero"`
	URIs      []string   `json:"uris,omitempty"`
}

type versionInfo struct {
	LastScalingAt      string `json:"lastScalingAt"`
	LastConfigChangeAt string `json:"lastConfigChangeAt"`
}

type container struct {
	Type         string          `json:"type"`
	Docker       *docker         `json:"docker,omitempty"`
	LinuxInfo    json.RawMessage `json:"linuxInfo,omitempty"`
	Volumes      []volume        `json:"volumes"`
	PortMappings []portMapping   `json:"portMappings,omitzero"`
}

type docker struct {
	Credential     json.RawMessage   `json:"credential,omitempty"`
	PullConfig     json.RawMessage   `json:"pullConfig,omitempty"`
	ForcePullImage bool              `json:"forcePullImage"`
	Image          string            `json:"image"`
	Network        string            `json:"network,omitempty"`
	Parameters     []json.RawMessage `json:"parameters"`
	PortMappings   []portMapping     `json:"portMappings,omitzero"`
	Privileged     bool              `json:"privileged"`
}

type volume struct {
	ContainerPath string            `json:"containerPath"`
	HostPath      string            `json:"hostPath,omitempty"`
	Secret        string            `json:"secret,omitempty"`
	Persistent    *persistentVolume `json:"persistent,omitempty"`
	External      json.RawMessage   `json:"external,omitempty"`
	Mode          string            `json:"mode,omitempty"`
}

type persistentVolume struct {
	Type        string     `json:"type"`
	Size        int        `json:"size"`
	MaxSize     *int       `json:"maxSize,omitempty"`
	ProfileName string     `json:"profileName,omitempty"`
	Constraints [][]string `json:"constraints"`
}

type portMapping struct {
	ContainerPort int      `json:"containerPort"`
	HostPort      *int     `json:"hostPort,omitempty"`
	Labels        labels   `json:"labels"`
	Name          string   `json:"name,omitempty"`
	Protocol      string   `json:"protocol"`
	ServicePort   int      `json:"servicePort"`
	NetworkNames  []string `json:"networkNames,omitempty"`
}

type portDefinition struct {
	Port     int    `json:"port"`
	Labels   labels `json:"labels,omitempty"`
	Name     string `json:"name,omitempty"`
	Protocol string `json:"protocol"`
}

type network struct {
	Name   string `json:"name,omitempty"`
	Mode   string `json:"mode"`
	Labels labels `json:"labels,omitempty"`
}

const (
	modeHost      = "host"
	modeBridge    = "container/bridge"
	modeContainer = "container"
)

type ipAddress struct {
	NetworkName string `json:"networkName"`
	Labels      labels `json:"labels"`
	Discovery   struct {
		Ports []struct {
			Number   int    `json:"number"`
			Name     string `json:"name"`
			Protocol string `json:"protocol"`
			Labels   labels `json:"labels"`
		} `json:"ports"`
	} `json:"discovery"`
}

type download struct {
	URI        string `json:"uri"`
	Extract    bool   `json:"extract"`
	Executable bool   `json:"executable"`
	Cache      bool   `json:"cache"`
	DestPath   string `json:"destPath,omitempty"`
}

type healthCheck struct {
	Command                json.RawMessage `json:"command,omitempty"`
	GracePeriodSeconds     int             `json:"gracePeriodSeconds"`
	IgnoreHTTP1xx          *bool           `json:"ignoreHttp1xx,omitempty"`
	IntervalSeconds        int             `json:"intervalSeconds"`
	MaxConsecutiveFailures int             `json:"maxConsecutiveFailures"`
	Path                   string          `json:"path,omitempty"`
	Port                   *int            `json:"port,omitempty"`
	PortIndex              *int            `json:"portIndex,omitempty"`
	Protocol               string          `json:"protocol"`
	IPProtocol             string          `json:"ipProtocol"`
	TimeoutSeconds         int             `json:"timeoutSeconds"`
	DelaySeconds           int             `json:"delaySeconds"`
}

func (c healthCheck) runByMarathon() bool {
	return c.Protocol == "HTTP" || c.Protocol == "HTTPS" || c.Protocol == "TCP"
}

func (c healthCheck) lacksPort() bool {
	return c.Protocol != "COMMAND" && c.Port == nil && c.PortIndex == nil
}

type readinessCheck struct {
	Name                 string `json:"name"`
	Protocol             string `json:"protocol"`
	Path                 string `json:"path"`
	PortName             string `json:"portName"`
	IntervalSeconds      int    `json:"intervalSeconds"`
	TimeoutSeconds       int    `json:"timeoutSeconds"`
	ReadyCodes           []int  `json:"httpStatusCodesForReady"`
	PreserveLastResponse bool   `json:"preserveLastResponse"`
}

type upgradeStrategy struct {
	MaximumOverCapacity   float64 `json:"maximumOverCapacity"`
	MinimumHealthCapacity float64 `json:"minimumHealthCapacity"`
}

type unreachableStrategy struct {
	InactiveAfterSeconds int `json:"inactiveAfterSeconds"`
	ExpungeAfterSeconds  int `json:"expungeAfterSeconds"`
}

// unreachable returns nil for the strategy "disabled".
func (a *app) unreachable() *unreachableStrategy {
	var strategy unreachableStrategy
	if json.Unmarshal(a.UnreachableStrategy, &strategy) != nil {
		return nil
	}
	return &strategy
}

func (a *app) clone() *app { return convert[*app](a) }

func (a *app) docker() *docker {
	if a.Container == nil {
		return nil
	}
	return a.Container.Docker
}

func (a *app) usesDockerEngine() bool { return a.Container != nil && a.Container.Type == "DOCKER" }

func (a *app) volumes() []volume {
	if a.Container == nil {
		return nil
	}
	return a.Container.Volumes
}

func (a *app) persistentVolumes() []volume {
	return slices.DeleteFunc(slices.Clone(a.volumes()), func(v volume) bool { return v.Persistent == nil })
}

func (a *app) resident() bool { return len(a.persistentVolumes()) > 0 }

func (a *app) hasExternalVolume() bool {
	return slices.ContainsFunc(a.volumes(), func(v volume) bool { return v.External != nil })
}

func (a *app) mappings() []portMapping {
	if a.Container == nil {
		return nil
	}
	return a.Container.PortMappings
}

// servicePorts points at each service port, so that zeros can be filled in.
func (a *app) servicePorts() []*int {
	var ports []*int
	for i := range a.PortDefinitions {
		ports = append(ports, &a.PortDefinitions[i].Port)
	}
	for i := range a.mappings() {
		ports = append(ports, &a.Container.PortMappings[i].ServicePort)
	}
	return ports
}

// hostPorts lists the ports that a task needs on its agent, with 0 for any free one.
func (a *app) hostPorts() []int {
	ports := []int{}
	for _, definition := range a.PortDefinitions {
		if !a.RequirePorts {
			definition.Port = 0
		}
		ports = append(ports, definition.Port)
	}
	for _, mapping := range a.mappings() {
		if mapping.HostPort != nil {
			ports = append(ports, *mapping.HostPort)
		}
	}
	return ports
}

// isUpgrade reports whether two normalized definitions differ in something that restarts tasks.
func isUpgrade(from, to *app) bool {
	if from.isPod() {
		return podConfiguration(from) != podConfiguration(to)
	}
	configuration := func(a app) []byte {
		a.Instances, a.ExecutorResources, a.Version, a.VersionInfo = 0, nil, "", versionInfo{}
		return encode(a)
	}
	return !bytes.Equal(configuration(*from), configuration(*to))
}

func canonicalID(id string) string { return path.Clean("/" + id) }
