package provider

import (
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

var (
	endpointsOutput = output{
		help:  "Where the app can be reached, by key: Services and Ingresses, Marathon's service ports, or YARN's quicklinks.",
		shape: anObjectMap, parts: endpointParts,
	}
	endpointParts = outputs{
		"host":  {help: "A name or an address, or null."},
		"ports": {help: "The ports that it serves.", shape: aNumberList},
		"url":   {help: "A URL, or null."},
	}
	endpointType = endpointParts.wireType()
)

func endpointsValue(endpoints map[string]app.Endpoint) tftypes.Value {
	return mapValue(endpointType, endpoints, func(endpoint app.Endpoint) tftypes.Value {
		return tftypes.NewValue(endpointType, attributes{
			"host":  optionalText(endpoint.Host),
			"ports": listValue(tftypes.Number, endpoint.Ports, number),
			"url":   optionalText(secrets.Redactor{}.Message(endpoint.URL)),
		})
	})
}
