package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/datasourcevalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn"
	"terraform-provider-appdeploy/internal/platform/yarn/submission"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
)

const (
	yarnApp = "yarn_app"
	yarnJob = "yarn_job"
)

func yarnPlatform() platform {
	return platform{
		name:     "yarn",
		settings: withEngineSettings(yarnSettings()),
		connect:  connectYARN,
		resources: append([]resourceKind{{
			name:   yarnApp,
			format: yarnfile.Format{},
			memo:   yarn.MemoFormat,
			description: "A long-running service on Hadoop YARN, deployed through the Services API. A new count is a flex, " +
				"a new command, artifact or configuration is an express upgrade, and what YARN cannot change in place replaces the service.",
			definitionHelp: "A Yarnfile. Its `version` is optional, and never has to be raised.",
			idHelp:         "The service's name.",
			findScope:      "user",
			findScopeHelp:  "The user whose running services to find. Defaults to the provider's.",
		}, {
			name:   yarnJob,
			format: submission.Format{},
			memo:   yarn.MemoFormat,
			description: "An application submitted to YARN's ResourceManager, such as a Spark or Flink job. It is submitted once, and stays in state " +
				"after its end. A change kills it and submits it again.",
			definitionHelp: "The body of the ResourceManager's `POST /ws/v1/cluster/apps`, without `application-id`. New `credentials` alone are no change.",
			idHelp:         "The application id.",
			findScope:      "user",
			findScopeHelp:  "The user whose running applications to find. Defaults to the provider's.",
		}}, engineResources()...),
		lookup: yarnLookup(),
	}
}

func yarnLookup() lookupKind {
	return lookupKind{
		description: "Reads the status and the containers of a YARN service or of any other application, whether or not Terraform manages it. " +
			"A missing one is `undeployed`.",
		arguments: []lookupArgument{{
			name: "name", help: "The name of a service or an application. Of several with one name, a live one wins, and else the latest.",
			field: func(lookup *app.Lookup) *string { return &lookup.Name },
		}, {
			name: "user", help: "With `name`, the user who runs it. Without it any user's counts, and of live ones the provider's own comes first.",
			field: func(lookup *app.Lookup) *string { return &lookup.Scope },
		}, {
			name: "application_id", help: "An application's id, instead of `name`.",
			field: func(lookup *app.Lookup) *string { return &lookup.ID },
		}},
		validators: []datasource.ConfigValidator{
			datasourcevalidator.ExactlyOneOf(path.MatchRoot("name"), path.MatchRoot("application_id")),
			datasourcevalidator.Conflicting(path.MatchRoot("user"), path.MatchRoot("application_id")),
		},
	}
}

func yarnSettings() schema.SingleNestedAttribute {
	return schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "Where YARN is and how to sign in. Set at most one of `password` and `kerberos`.",
		Attributes: map[string]schema.Attribute{
			"endpoints": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The base URLs of all ResourceManagers, in any order, such as `http://rm1.example.com:8088`, or that of a gateway, " +
					"such as `https://knox.example.com:8443/gateway/default/resourcemanager`. Defaults to those that `HADOOP_CONF_DIR` names.",
			},
			"services_endpoints": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The base URLs under which `/app/v1/services` is served, where a gateway puts it elsewhere. Defaults to `endpoints`.",
			},
			"user": textSetting("The user to act as. Each user has services of their own. Defaults to `HADOOP_USER_NAME`, then to the login name. " +
				"With Kerberos, set it only if the cluster maps the principal to another name than its first part."),
			"password": secretSetting("The password of `user`, for basic authentication at a gateway such as Knox. It goes to the listed endpoints only."),
			"kerberos": schema.SingleNestedAttribute{
				Optional:            true,
				MarkdownDescription: "Sign in with Kerberos (SPNEGO). `kerberos = {}` uses the ticket cache that `kinit` has filled.",
				Attributes: map[string]schema.Attribute{
					"principal":   textSetting("The principal, such as `etl@EXAMPLE.COM`. Defaults to the keytab's first, or to the ticket cache's."),
					"keytab_path": textSetting("A keytab to sign in with, instead of a ticket cache."),
					"ccache_path": textSetting("A ticket cache, which must be a file. Defaults to `KRB5CCNAME`, then to `/tmp/krb5cc_UID`."),
					"config_path": textSetting("The Kerberos configuration. Defaults to `KRB5_CONFIG`, then to `/etc/krb5.conf`."),
				},
			},
			"tls": tlsAttribute(),
		},
	}
}

func connectYARN(ctx context.Context, object types.Object) (connection, error) {
	value, err := object.ToTerraformValue(ctx)
	if err != nil {
		return connection{}, fmt.Errorf("reading the provider's yarn setting: %w", err)
	}
	settings := attributesOf(value)
	config := yarnapi.Config{User: textOf(settings["user"]), Password: textOf(settings["password"]), TLS: tlsOf(settings["tls"])}
	config.Endpoints = urlsOf(settings["endpoints"])
	config.ServicesEndpoints = urlsOf(settings["services_endpoints"])
	if kerberos := attributesOf(settings["kerberos"]); len(kerberos) > 0 {
		config.Kerberos = &yarnapi.Kerberos{
			Principal: textOf(kerberos["principal"]), KeytabPath: textOf(kerberos["keytab_path"]),
			CCachePath: textOf(kerberos["ccache_path"]), ConfigPath: textOf(kerberos["config_path"]),
		}
	}
	if config, err = yarn.WithEnvironment(config); err != nil {
		return connection{}, err
	}
	cluster, err := yarn.New(config)
	if err != nil {
		return connection{}, err
	}
	clients := engineClients(cluster, config, settings)
	clients[yarnApp], clients[yarnJob] = yarn.Services{Cluster: cluster}, yarn.Jobs{Cluster: cluster}
	return connection{clients: clients, inspector: cluster, controller: yarnController(cluster, clients), lister: cluster, cluster: cluster}, nil
}
