package provider

import (
	"context"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes"
	"terraform-provider-appdeploy/internal/platform/kubernetes/health"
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
		}},
		lookup: lookupKind{
			description: "Reads the status, pods and endpoints of a Kubernetes workload, whether or not Terraform manages it. " +
				"`endpoints` holds the Services that select its pods, and the Ingresses that lead to those.",
			arguments: []lookupArgument{
				{name: "name", help: "The object's name.", required: true, field: func(l *app.Lookup) *string { return &l.Name }},
				{name: "namespace", help: "Its namespace. Defaults to `default`.", field: func(l *app.Lookup) *string { return &l.Scope }},
				{
					name: "kind", field: func(l *app.Lookup) *string { return &l.Kind },
					help: "Its kind, such as `StatefulSet` or `Job`. A custom kind takes its group, as in " +
						"`Certificate.cert-manager.io`, and is judged by its conditions. Defaults to `Deployment`.",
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
	observer := health.NewObserver(api)
	return connection{
		clients:   map[string]app.Client{kubernetesApp: kubernetes.NewClient(api)},
		inspector: observer, lister: observer, cluster: observer,
	}, nil
}
