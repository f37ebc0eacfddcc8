package kubeapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // The one auth-provider that kubectl still has.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ErrNoCluster means that nothing names a cluster. A default such as ~/.kube/config is never
// tried: its current context is whatever the user last worked on.
var ErrNoCluster = errors.New("no Kubernetes cluster is configured: in the provider's kubernetes setting, " +
	`set config_path (such as "~/.kube/config") or host, or export KUBE_CONFIG_PATH (KUBECONFIG is not read)`)

// Settings say which cluster to use and how to sign in. They mean what they mean in HashiCorp's
// provider: each is optional, and each overrides its counterpart in a kubeconfig.
type Settings struct {
	ConfigPaths     []string
	Context         string
	ContextCluster  string
	ContextAuthInfo string

	Host          string
	CACertificate string
	TLSServerName string
	Insecure      *bool
	ProxyURL      string

	Token             string
	Username          string
	Password          string
	ClientCertificate string
	ClientKey         string
	Exec              *Exec
}

// Exec is a credential plugin, such as "aws eks get-token".
type Exec struct {
	APIVersion string
	Command    string
	Args       []string
	Env        map[string]string
}

// WithEnvironment fills what is unset from the KUBE_* variables.
func (s Settings) WithEnvironment(getenv func(string) string) (Settings, error) {
	for name, field := range map[string]*string{
		"KUBE_CTX":                  &s.Context,
		"KUBE_CTX_CLUSTER":          &s.ContextCluster,
		"KUBE_CTX_AUTH_INFO":        &s.ContextAuthInfo,
		"KUBE_HOST":                 &s.Host,
		"KUBE_CLUSTER_CA_CERT_DATA": &s.CACertificate,
		"KUBE_TLS_SERVER_NAME":      &s.TLSServerName,
		"KUBE_PROXY_URL":            &s.ProxyURL,
		"KUBE_TOKEN":                &s.Token,
		"KUBE_USER":                 &s.Username,
		"KUBE_PASSWORD":             &s.Password,
		"KUBE_CLIENT_CERT_DATA":     &s.ClientCertificate,
		"KUBE_CLIENT_KEY_DATA":      &s.ClientKey,
	} {
		*field = cmp.Or(*field, getenv(name))
	}
	if len(s.ConfigPaths) == 0 {
		if path := getenv("KUBE_CONFIG_PATH"); path != "" {
			s.ConfigPaths = []string{path}
		} else {
			s.ConfigPaths = filepath.SplitList(getenv("KUBE_CONFIG_PATHS"))
		}
	}
	if text := getenv("KUBE_INSECURE"); s.Insecure == nil && text != "" {
		insecure, err := strconv.ParseBool(text)
		if err != nil {
			return s, fmt.Errorf("KUBE_INSECURE is %q: it must be true or false", text)
		}
		s.Insecure = &insecure
	}
	return s, nil
}

func (s Settings) restConfig() (*rest.Config, error) {
	if len(s.ConfigPaths) == 0 && s.Host == "" {
		return s.inClusterConfig()
	}
	rules, err := s.loadingRules()
	if err != nil {
		return nil, err
	}
	kubeconfig, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*kubeconfig, s.Context, s.overrides(), rules).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("the kubeconfig %s selects no cluster: set config_context (it has the contexts %q)",
			strings.Join(s.ConfigPaths, ", "), slices.Sorted(maps.Keys(kubeconfig.Contexts)))
	}
	if err != nil {
		return nil, err
	}
	if config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable = true
		config.ExecProvider.StdinUnavailableMessage = "Terraform owns the terminal: sign in before running it"
	}
	return config, nil
}

// inClusterConfig uses the pod's service account, but only when no setting hints that the user
// meant another cluster and left out its address.
func (s Settings) inClusterConfig() (*rest.Config, error) {
	if s.Exec != nil || cmp.Or(s.Context, s.ContextCluster, s.ContextAuthInfo, s.CACertificate, s.Token,
		s.Username, s.ClientCertificate, s.ProxyURL) != "" {
		return nil, ErrNoCluster
	}
	config, err := rest.InClusterConfig()
	if errors.Is(err, rest.ErrNotInCluster) || errors.Is(err, os.ErrNotExist) {
		return nil, ErrNoCluster
	}
	return config, err
}

func (s Settings) loadingRules() (*clientcmd.ClientConfigLoadingRules, error) {
	rules := &clientcmd.ClientConfigLoadingRules{}
	var missing []error
	for _, path := range s.ConfigPaths {
		path, err := expandHome(path)
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(path); err != nil {
			missing = append(missing, err)
			continue
		}
		rules.Precedence = append(rules.Precedence, path)
	}
	// Like kubectl, skip the missing files of a list as long as one is there.
	if len(missing) > 0 && len(rules.Precedence) == 0 {
		return nil, fmt.Errorf("reading the kubeconfig: %w", errors.Join(missing...))
	}
	return rules, nil
}

func expandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("expanding %s: %w", path, err)
	}
	return filepath.Join(home, path[1:]), nil
}

func (s Settings) overrides() *clientcmd.ConfigOverrides {
	host := strings.TrimSpace(s.Host)
	if host != "" && !strings.Contains(host, "://") {
		host = "https://" + host // GKE, for one, gives a bare address.
	}
	overrides := &clientcmd.ConfigOverrides{
		CurrentContext: s.Context,
		Context:        clientcmdapi.Context{Cluster: s.ContextCluster, AuthInfo: s.ContextAuthInfo},
		ClusterInfo: clientcmdapi.Cluster{
			Server:                   host,
			CertificateAuthorityData: bytesOrNil(s.CACertificate),
			TLSServerName:            s.TLSServerName,
			InsecureSkipTLSVerify:    s.Insecure != nil && *s.Insecure,
			ProxyURL:                 s.ProxyURL,
		},
		AuthInfo: clientcmdapi.AuthInfo{
			Token:                 strings.TrimSpace(s.Token), // file() keeps the final newline.
			Username:              s.Username,
			Password:              s.Password,
			ClientCertificateData: bytesOrNil(s.ClientCertificate),
			ClientKeyData:         bytesOrNil(s.ClientKey),
		},
	}
	if s.Exec != nil {
		exec := &clientcmdapi.ExecConfig{
			APIVersion:      s.Exec.APIVersion,
			Command:         s.Exec.Command,
			Args:            s.Exec.Args,
			InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}
		for _, name := range slices.Sorted(maps.Keys(s.Exec.Env)) {
			exec.Env = append(exec.Env, clientcmdapi.ExecEnvVar{Name: name, Value: s.Exec.Env[name]})
		}
		overrides.AuthInfo.Exec = exec
	}
	return overrides
}

// bytesOrNil keeps an unset override nil: an empty slice would erase the kubeconfig's value.
func bytesOrNil(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}
