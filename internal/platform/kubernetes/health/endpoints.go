package health

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

func endpointsOf(objects []*kubeapi.Object) (map[string]app.Endpoint, error) {
	endpoints := map[string]app.Endpoint{}
	for _, object := range objects {
		if !object.SameKind(kubeapi.Services) && !object.SameKind(kubeapi.Ingresses) {
			continue
		}
		found, _, err := endpointOf(object)
		if err != nil {
			return nil, err
		}
		endpoints[object.String()] = found
	}
	return endpoints, nil
}

// endpointOf reads a Service or an Ingress.
func endpointOf(object *kubeapi.Object) (_ app.Endpoint, awaitsAddress bool, _ error) {
	if object.SameKind(kubeapi.Services) {
		service, err := kubeapi.Decode[corev1.Service](object)
		found := serviceEndpoint(service)
		return found, service.Spec.Type == corev1.ServiceTypeLoadBalancer && found.Host == "", err
	}
	ingress, err := kubeapi.Decode[networkingv1.Ingress](object)
	var address string
	for _, entry := range ingress.Status.LoadBalancer.Ingress {
		address = cmp.Or(address, entry.Hostname, entry.IP)
	}
	return ingressEndpoint(ingress, address), address == "", err
}

// serviceEndpoint gives a load balancer's address, and otherwise the name inside the cluster, which
// unlike the cluster IP survives a recreation.
func serviceEndpoint(service corev1.Service) app.Endpoint {
	var found app.Endpoint
	switch service.Spec.Type {
	case corev1.ServiceTypeLoadBalancer:
		for _, address := range service.Status.LoadBalancer.Ingress {
			found.Host = cmp.Or(found.Host, address.Hostname, address.IP)
		}
	case corev1.ServiceTypeExternalName:
		found.Host = service.Spec.ExternalName
	default:
		found.Host = service.Name + "." + service.Namespace + ".svc"
	}
	for _, port := range service.Spec.Ports {
		if !slices.Contains(found.Ports, int(port.Port)) {
			found.Ports = append(found.Ports, int(port.Port))
		}
		if scheme := schemeOf(port); scheme != "" && found.URL == "" {
			found.URL = webURL(scheme, found.Host, int(port.Port), "")
		}
	}
	return found
}

// schemeOf returns "" for a port that nothing marks as a web port.
func schemeOf(port corev1.ServicePort) string {
	if port.Protocol != "" && port.Protocol != corev1.ProtocolTCP {
		return ""
	}
	name := port.Name
	if port.AppProtocol != nil {
		name = *port.AppProtocol
	}
	switch {
	case strings.HasPrefix(name, "https"):
		return "https"
	case strings.HasPrefix(name, "http"):
		return "http"
	case port.Port == 443 || port.Port == 8443:
		return "https"
	case port.Port == 80 || port.Port == 8080 || name == "web":
		return "http"
	}
	return ""
}

// ingressEndpoint gives as host the load balancer's address, which a DNS record needs, and as URL
// that of the first rule, which a browser needs.
func ingressEndpoint(ingress networkingv1.Ingress, address string) app.Endpoint {
	var name, path string
	if i := slices.IndexFunc(ingress.Spec.Rules, func(rule networkingv1.IngressRule) bool { return !strings.HasPrefix(rule.Host, "*") }); i >= 0 {
		rule := ingress.Spec.Rules[i]
		name = rule.Host
		// An ImplementationSpecific path may be a pattern.
		if rule.HTTP != nil && len(rule.HTTP.Paths) > 0 {
			if first := rule.HTTP.Paths[0]; first.PathType != nil && *first.PathType != networkingv1.PathTypeImplementationSpecific && first.Path != "/" {
				path = first.Path
			}
		}
	}
	found := app.Endpoint{Host: cmp.Or(address, name), Ports: []int{80}, URL: webURL("http", cmp.Or(name, address), 80, path)}
	if len(ingress.Spec.TLS) > 0 {
		found.Ports = append(found.Ports, 443)
	}
	_, domain, _ := strings.Cut(name, ".")
	if slices.ContainsFunc(ingress.Spec.TLS, func(tls networkingv1.IngressTLS) bool {
		return len(tls.Hosts) == 0 || slices.Contains(tls.Hosts, name) || slices.Contains(tls.Hosts, "*."+domain)
	}) {
		found.URL = webURL("https", cmp.Or(name, address), 443, path)
	}
	return found
}

func webURL(scheme, host string, port int, path string) string {
	if host == "" {
		return ""
	}
	usual := map[string]string{"http": ":80", "https": ":443"}[scheme]
	return (&url.URL{Scheme: scheme, Host: strings.TrimSuffix(net.JoinHostPort(host, strconv.Itoa(port)), usual), Path: path}).String()
}
