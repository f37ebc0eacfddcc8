package health

import (
	"cmp"
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// clusterTimeout is how long an API server may take before it is reported dead.
const clusterTimeout = 15 * time.Second

// Cluster reports on the API server by what any signed-in user may read. API servers have no
// leader; the one given is the controller manager's, if the user may read its Lease.
func (o *Observer) Cluster(parent context.Context) (app.Cluster, error) {
	ctx, cancel := context.WithTimeout(parent, clusterTimeout)
	defer cancel()
	cluster := app.Cluster{Attributes: map[string]string{}}
	version, err := o.api.Version(ctx)
	if err == nil {
		cluster.Version, cluster.Attributes["platform"] = version.GitVersion, version.Platform
		cluster.Leader = o.leaseHolder(ctx, "kube-controller-manager")
		err = o.api.Ready(ctx)
	}
	// Refused credentials say nothing of the cluster's health.
	if parent.Err() != nil || errors.Is(err, app.ErrDenied) {
		return app.Cluster{}, cmp.Or(parent.Err(), err)
	}
	endpoint := app.EndpointHealth{URL: o.api.Host(), Healthy: err == nil}
	if err != nil {
		endpoint.Message = secrets.PlatformWords(err.Error())
	}
	cluster.Healthy, cluster.Endpoints = endpoint.Healthy, []app.EndpointHealth{endpoint}
	return cluster, nil
}

func (o *Observer) leaseHolder(ctx context.Context, name string) string {
	object, err := o.api.Get(ctx, kubeapi.Leases.Ref(metav1.NamespaceSystem, name))
	if err != nil {
		return ""
	}
	lease, err := kubeapi.Decode[struct {
		Spec struct {
			HolderIdentity string `json:"holderIdentity"`
		} `json:"spec"`
	}](object)
	if err != nil {
		return ""
	}
	return lease.Spec.HolderIdentity
}
