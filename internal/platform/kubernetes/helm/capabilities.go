package helm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"terraform-provider-appdeploy/internal/definition"
)

// quotedAPI finds the custom APIs that a template may ask about, such as "monitoring.coreos.com/v1/ServiceMonitor".
var quotedAPI = regexp.MustCompile(`"([a-z0-9-]+(?:\.[a-z0-9-]+)+/v\d[a-z0-9]*(?:/\w+)?)"`)

// readCapabilities adds the chart's own CRDs to the cluster's, since Helm installs those before it renders.
func (r *renderer) readCapabilities() error {
	served, err := r.client.api.Served(r.ctx)
	if err != nil {
		return fmt.Errorf("asking the cluster for its version and APIs: %w", err)
	}
	version, err := common.ParseKubeVersion(served.Version)
	if err != nil {
		return fmt.Errorf("reading the cluster's version: %w", err)
	}
	if wanted := r.loaded.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		return fmt.Errorf("the chart's kubeVersion is %s, and the cluster runs %s", wanted, served.Version)
	}
	apis := slices.Clone(served.APIs)
	for _, crd := range r.crds {
		for _, at := range definition.Objects(crd.tree, "spec", "versions") {
			if api := definition.At[string](crd.tree, "spec", "group") + "/" + definition.At[string](at, "name"); at["served"] == true {
				apis = append(apis, api, api+"/"+definition.At[string](crd.tree, "spec", "names", "kind"))
			}
		}
	}
	slices.Sort(apis)
	r.capabilities = common.DefaultCapabilities.Copy()
	r.capabilities.KubeVersion, r.capabilities.APIVersions = *version, slices.Compact(apis)
	return nil
}

// absentAPIs lists those that the templates name, that the cluster lacks, and that another resource could install.
func (r *renderer) absentAPIs() []string {
	var absent []string
	eachChart(r.loaded, func(each *chart.Chart) {
		for _, file := range each.Templates {
			for _, match := range quotedAPI.FindAllSubmatch(file.Data, -1) {
				group, _, _ := strings.Cut(string(match[1]), "/")
				inGroup := func(api string) bool { return strings.HasPrefix(api, group+"/") }
				if !strings.HasSuffix(group, "openshift.io") && !slices.ContainsFunc(r.capabilities.APIVersions, inGroup) {
					absent = append(absent, string(match[1]))
				}
			}
		}
	})
	slices.Sort(absent)
	return slices.Compact(absent)
}
