package kubeapi

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// aggregated asks for every group's kinds in one answer. A server before Kubernetes 1.27 sends the plain list of groups.
const aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
	"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"

// Served is all that a server offers.
type Served struct {
	Version string
	// APIs holds each apiVersion, and each with a slash and one of its kinds.
	APIs []string
}

// discoveryRoot is either form of the answer at /api or /apis.
type discoveryRoot struct {
	Kind  string
	Items []struct {
		Metadata struct{ Name string }
		Versions []struct {
			Version   string
			Resources []struct{ ResponseKind struct{ Kind string } }
		}
	}
	Versions []string
	Groups   []metav1.APIGroup
}

// Served asks once in a run, and again after this client has written a CRD.
func (c *Client) Served(ctx context.Context) (Served, error) {
	return c.kinds.all.Get(ctx, time.Time{}, func(ctx context.Context) (served Served, err error) {
		info, err := c.Version(ctx)
		served.Version = info.GitVersion
		for _, root := range []string{"/api", "/apis"} {
			if err == nil {
				err = c.discover(ctx, root, &served)
			}
		}
		return served, err
	})
}

func (c *Client) discover(ctx context.Context, root string, served *Served) error {
	var answer discoveryRoot
	_, err := c.do(ctx, c.rest.Get().AbsPath(root).SetHeader("Accept", aggregated), true, func(body []byte) error {
		if json.Unmarshal(body, &answer) != nil || !strings.HasPrefix(answer.Kind, "API") {
			return errNotJSON
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, group := range answer.Items {
		for _, version := range group.Versions {
			api := Resource{Group: group.Metadata.Name, Version: version.Version}.APIVersion()
			served.APIs = append(served.APIs, api)
			for _, resource := range version.Resources {
				served.APIs = append(served.APIs, api+"/"+resource.ResponseKind.Kind)
			}
		}
	}
	var unlisted []Resource
	for _, version := range answer.Versions {
		unlisted = append(unlisted, Resource{Version: version})
	}
	for _, group := range answer.Groups {
		for _, version := range group.Versions {
			unlisted = append(unlisted, Resource{Group: group.Name, Version: version.Version})
		}
	}
	for _, at := range unlisted {
		// Helm too goes on without the kinds of an aggregated API that is down.
		list, _ := getDiscovery[metav1.APIResourceList](ctx, c, at.versionPath(), "APIResourceList")
		served.APIs = append(served.APIs, at.APIVersion())
		for _, resource := range list.APIResources {
			served.APIs = append(served.APIs, at.APIVersion()+"/"+resource.Kind)
		}
	}
	return ctx.Err()
}
