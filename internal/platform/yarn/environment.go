package yarn

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"

	"terraform-provider-appdeploy/internal/platform/yarn/hadoopconf"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// WithEnvironment fills what the settings leave open from where Hadoop's command line would take it.
func WithEnvironment(config yarnapi.Config) (yarnapi.Config, error) {
	if len(config.Endpoints) == 0 {
		dir := cmp.Or(os.Getenv("HADOOP_CONF_DIR"), os.Getenv("YARN_CONF_DIR"))
		if dir == "" {
			return config, errors.New(`no YARN cluster is configured: set yarn = { endpoints = ["http://host:8088"] } in the provider block, or HADOOP_CONF_DIR`)
		}
		cluster, err := hadoopconf.Read(dir)
		if err != nil {
			return config, fmt.Errorf("looking for the ResourceManagers in HADOOP_CONF_DIR: %w", err)
		}
		config.Endpoints = cluster.Endpoints
		if cluster.Kerberos && config.Kerberos == nil && config.Password == "" {
			config.Kerberos = &yarnapi.Kerberos{}
		}
	}
	if config.User == "" && config.Kerberos == nil {
		config.User = os.Getenv("HADOOP_USER_NAME")
		if login, err := user.Current(); err == nil && config.User == "" && config.Password == "" {
			config.User = login.Username
		}
	}
	return config, nil
}
