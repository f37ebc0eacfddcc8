package provider

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/marathon"
)

const (
	marathonApp = "marathon_app"
	marathonPod = "marathon_pod"
)

func marathonPlatform() platform {
	return platform{
		name:     "marathon",
		settings: marathonSettings(),
		connect:  connectMarathon,
		resources: []resourceKind{{
			name:   marathonApp,
			format: marathon.Format{},
			memo:   marathon.MemoFormat,
			description: "An app on Mesos, deployed through Marathon, or a group of apps that are deployed in the order of their `dependencies`. " +
				"Nothing is written unless the definition's meaning changes.",
			definitionHelp: "A Marathon app in the syntax of any release from 0.15 on, or a group or an array of apps. A pod needs `appdeploy_marathon_pod`.",
			idHelp:         "The apps' ids, joined by commas. Import also takes a group's id, for all the apps in it.",
			findScope:      "group",
			findScopeHelp:  "The group whose apps to find, at any depth. Without it, all apps are found.",
		}, {
			name:   marathonPod,
			format: marathon.PodFormat{},
			memo:   marathon.MemoFormat,
			description: "A pod on Mesos, deployed through Marathon 1.4 or later: containers that share an agent, a network and volumes. " +
				"Nothing is written unless the definition's meaning changes.",
			definitionHelp: "One Marathon pod, as `POST /v2/pods` takes it.",
			idHelp:         "The pod's id.",
			findScope:      "group",
			findScopeHelp:  "The group whose pods to find, at any depth. Without it, all pods are found.",
		}},
		lookup: lookupKind{
			description: "Reads the status and the tasks of a Marathon app, or the instances of a pod, whether or not Terraform manages it. A missing app is `undeployed`.",
			arguments: []lookupArgument{{
				name: "name", help: "The app's or pod's id, such as `/shop/web`.", required: true,
				field: func(lookup *app.Lookup) *string { return &lookup.Name },
			}},
		},
	}
}

func marathonSettings() schema.SingleNestedAttribute {
	return schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "Where Marathon is and how to sign in. Set at most one of `username`, `token` and `service_account`.",
		Attributes: map[string]schema.Attribute{
			"endpoints": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The base URLs of Marathon's nodes, in any order, such as `https://marathon.example.com:8443` or, on DC/OS, " +
					"`https://dcos.example.com/service/marathon`. Defaults to `MARATHON_URL`, which may list several with commas and hold a user and password.",
			},
			"username": textSetting("The user for HTTP basic authentication."),
			"password": secretSetting("The password of `username`."),
			"token":    secretSetting("A DC/OS authentication token. It cannot be renewed; `service_account` can."),
			"service_account": schema.SingleNestedAttribute{
				Optional:            true,
				MarkdownDescription: "A DC/OS service account. The provider logs in when it first needs to, and again when the token expires.",
				Attributes: map[string]schema.Attribute{
					"id":          schema.StringAttribute{Required: true, MarkdownDescription: "The account's `uid`."},
					"private_key": schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: "The account's RSA key, as PEM text."},
					"login_url":   textSetting("Where to log in. Defaults to `/acs/api/v1/auth/login` on the hosts of `endpoints`."),
				},
			},
			"tls": tlsAttribute(),
		},
	}
}

func connectMarathon(ctx context.Context, object types.Object) (connection, error) {
	value, err := object.ToTerraformValue(ctx)
	if err != nil {
		return connection{}, fmt.Errorf("reading the provider's marathon setting: %w", err)
	}
	settings := attributesOf(value)
	config := marathon.Config{
		Username: textOf(settings["username"]), Password: textOf(settings["password"]), Token: textOf(settings["token"]),
		TLS: tlsOf(settings["tls"]),
	}
	config.Endpoints = urlsOf(settings["endpoints"])
	if len(config.Endpoints) == 0 {
		config.Endpoints = marathon.SplitEndpoints(os.Getenv("MARATHON_URL"))
	}
	if len(config.Endpoints) == 0 {
		return connection{}, errors.New(`no Marathon is configured: set marathon = { endpoints = ["https://host:8443"] } in the provider block, or MARATHON_URL`)
	}
	if account := attributesOf(settings["service_account"]); len(account) > 0 {
		config.ServiceAccount = &marathon.ServiceAccount{
			ID: textOf(account["id"]), PrivateKey: textOf(account["private_key"]), LoginURL: strings.TrimSpace(textOf(account["login_url"])),
		}
	}
	client, err := marathon.New(config)
	if err != nil {
		return connection{}, err
	}
	return connection{clients: map[string]app.Client{marathonApp: client, marathonPod: client.Pods()}, inspector: client, controller: client, lister: client, cluster: client}, nil
}
