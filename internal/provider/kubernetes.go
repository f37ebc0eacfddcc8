package provider

import (
	"context"
	"os"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
	"terraform-provider-appdeploy/internal/platform/kubernetes/helm"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
)

const kubernetesApp = "kubernetes_app"

func kubernetesPlatform() platform {
	return platform{
		name:     "kubernetes",
		settings: kubernetesSettingsSchema(),
		connect:  connectKubernetes,
		resources: []resourceKind{{
			name:   kubernetesApp,
			format: manifest.Format{},
			memo:   kubernetes.MemoFormat,
			description: "Deploys Kubernetes objects of any kind as one app, by server-side apply, and waits until its workloads run. " +
				"Objects that leave the definition are deleted.",
			definitionHelp: "One or more manifests, as YAML or JSON: documents separated by `---`, a `List`, or a JSON array. " +
				"The output of `helm template` or kustomize works as it is.",
			idHelp:        "The keys of the app's objects, joined by commas, such as `Deployment/shop/web,Service/shop/web`.",
			namespaceHelp: "The namespace of the objects that name none. Defaults to `default`, whatever the kubeconfig's context says.",
			findScope:     "namespace",
			findScopeHelp: "The namespace to search. Defaults to all of them.",
		}, helmKind()},
		lookup: lookupKind{
			description: "Reads the status, pods and endpoints of a Kubernetes workload, whether or not Terraform manages it. " +
				"`endpoints` holds the Services that select its pods, and the Ingresses that lead to those.",
			arguments: []lookupArgument{
				{name: "name", help: "The object's name.", required: true, field: func(l *app.Lookup) *string { return &l.Name }},
				{name: "namespace", help: "Its namespace. Defaults to `default`.", field: func(l *app.Lookup) *string { return &l.Scope }},
				{
					name: "kind", field: func(l *app.Lookup) *string { return &l.Kind },
					help: "Its kind, such as `StatefulSet` or `Job`. A custom kind takes its group, as in " +
						"`Certificate.cert-manager.io`, and is judged by its status and by the pods that it owns. Defaults to `Deployment`.",
				},
			},
		},
	}
}

func connectKubernetes(ctx context.Context, object types.Object) (connection, error) {
	value, err := object.ToTerraformValue(ctx)
	if err != nil {
		return connection{}, err
	}
	settings, err := kubernetesSettingsOf(value).WithEnvironment(os.Getenv)
	if err != nil {
		return connection{}, err
	}
	api, err := kubeapi.New(settings, "terraform-provider-"+providerName)
	if err != nil {
		return connection{}, err
	}
	observer := health.NewObserver(api, healthRulesOf(attributesOf(value)["health"]))
	client := kubernetes.NewClient(api, observer)
	releases := helm.NewClient(api, client)
	return connection{
		clients:   map[string]app.Client{kubernetesApp: client, helmApp: releases},
		inspector: observer, controller: releases, lister: observer, cluster: observer,
	}, nil
}

func kubernetesSettingsSchema() schema.SingleNestedAttribute {
	setting := func(help, variable string) schema.StringAttribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: help + " Defaults to `" + variable + "`."}
	}
	secret := func(help, variable string) schema.StringAttribute {
		attribute := setting(help, variable)
		attribute.Sensitive = true
		return attribute
	}
	configPath := setting("The path of a kubeconfig. `~` stands for the home folder.", "KUBE_CONFIG_PATH")
	configPath.Validators = []validator.String{stringvalidator.ConflictsWith(path.MatchRelative().AtParent().AtName("config_paths"))}

	return schema.SingleNestedAttribute{
		Optional: true,
		MarkdownDescription: "The Kubernetes cluster, with the names and variables of HashiCorp's provider. Each setting overrides its counterpart " +
			"in the kubeconfig. With nothing set, a pod uses its own service account; `KUBECONFIG` and `~/.kube/config` are never read unasked.",
		Attributes: map[string]schema.Attribute{
			"config_path": configPath,
			"config_paths": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The paths of several kubeconfigs, merged as kubectl merges them. Defaults to `KUBE_CONFIG_PATHS`.",
			},
			"config_context":           setting("The context to use instead of the kubeconfig's current one.", "KUBE_CTX"),
			"config_context_cluster":   setting("The kubeconfig's cluster to use instead of the context's.", "KUBE_CTX_CLUSTER"),
			"config_context_auth_info": setting("The kubeconfig's user to use instead of the context's.", "KUBE_CTX_AUTH_INFO"),
			"host":                     setting("The API server's URL. Without a scheme it is `https`.", "KUBE_HOST"),
			"cluster_ca_certificate":   setting("The certificates that vouch for the API server, as PEM.", "KUBE_CLUSTER_CA_CERT_DATA"),
			"tls_server_name":          setting("The name to expect in the API server's certificate, if not the host's.", "KUBE_TLS_SERVER_NAME"),
			"insecure": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Whether to skip verifying the API server's certificate. Defaults to `KUBE_INSECURE`, or false.",
			},
			"proxy_url":          setting("An `http`, `https` or `socks5` proxy for all requests.", "KUBE_PROXY_URL"),
			"token":              secret("A bearer token.", "KUBE_TOKEN"),
			"username":           setting("The user for basic authentication, which some gateways ask for.", "KUBE_USER"),
			"password":           secret("The password for basic authentication.", "KUBE_PASSWORD"),
			"client_certificate": setting("A client certificate, as PEM.", "KUBE_CLIENT_CERT_DATA"),
			"client_key":         secret("The client certificate's private key, as PEM.", "KUBE_CLIENT_KEY_DATA"),
			"health":             healthRulesSchema(),
			"exec": schema.SingleNestedAttribute{
				Optional:            true,
				MarkdownDescription: "A credential plugin. It is run again when its token expires, also during a wait.",
				Attributes: map[string]schema.Attribute{
					"api_version": schema.StringAttribute{
						Required:            true,
						MarkdownDescription: "The version that the plugin speaks: `client.authentication.k8s.io/v1` or `client.authentication.k8s.io/v1beta1`.",
					},
					"command": schema.StringAttribute{Required: true, MarkdownDescription: "The program to run."},
					"args":    schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Its arguments. No shell reads them."},
					"env": schema.MapAttribute{
						Optional: true, Sensitive: true, ElementType: types.StringType,
						MarkdownDescription: "Variables to add to its environment.",
					},
				},
			},
		},
	}
}

func kubernetesSettingsOf(value tftypes.Value) kubeapi.Settings {
	given := attributesOf(value)
	settings := kubeapi.Settings{
		Context:           textOf(given["config_context"]),
		ContextCluster:    textOf(given["config_context_cluster"]),
		ContextAuthInfo:   textOf(given["config_context_auth_info"]),
		Host:              textOf(given["host"]),
		CACertificate:     textOf(given["cluster_ca_certificate"]),
		TLSServerName:     textOf(given["tls_server_name"]),
		ProxyURL:          textOf(given["proxy_url"]),
		Token:             textOf(given["token"]),
		Username:          textOf(given["username"]),
		Password:          textOf(given["password"]),
		ClientCertificate: textOf(given["client_certificate"]),
		ClientKey:         textOf(given["client_key"]),
	}
	for _, element := range append(elementsOf(given["config_paths"]), given["config_path"]) {
		if file := textOf(element); file != "" {
			settings.ConfigPaths = append(settings.ConfigPaths, file)
		}
	}
	if isSet(given["insecure"]) {
		settings.Insecure = new(flagOf(given["insecure"]))
	}
	if isSet(given["exec"]) {
		exec := attributesOf(given["exec"])
		settings.Exec = &kubeapi.Exec{APIVersion: textOf(exec["api_version"]), Command: textOf(exec["command"]), Env: textsOf(exec["env"])}
		for _, arg := range elementsOf(exec["args"]) {
			settings.Exec.Args = append(settings.Exec.Args, textOf(arg))
		}
	}
	return settings
}
