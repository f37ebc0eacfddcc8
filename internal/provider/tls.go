package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/httpapi"
)

// tlsAttribute describes the tls setting of a platform that is reached through httpapi.
func tlsAttribute() schema.SingleNestedAttribute {
	return schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "How to make `https` connections. Without it, servers are verified against the system's authorities.",
		Attributes: map[string]schema.Attribute{
			"ca_certificate":     textSetting("The authorities to trust instead of the system's, as PEM text."),
			"client_certificate": textSetting("A certificate to present to the server, as PEM text. It needs `client_key`."),
			"client_key":         secretSetting("The key of `client_certificate`, as PEM text."),
			"insecure": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Accept any server certificate. Whoever sits between you and the server can then read the credentials.",
			},
		},
	}
}

// tlsOf reads a value of tlsAttribute, which may be null.
func tlsOf(value tftypes.Value) httpapi.TLS {
	settings := attributesOf(value)
	return httpapi.TLS{
		CACertificate:     textOf(settings["ca_certificate"]),
		ClientCertificate: textOf(settings["client_certificate"]),
		ClientKey:         textOf(settings["client_key"]),
		Insecure:          flagOf(settings["insecure"]),
	}
}

func textSetting(help string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: help}
}

func secretSetting(help string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: help}
}

func urlsOf(list tftypes.Value) (urls []string) {
	for _, element := range elementsOf(list) {
		urls = append(urls, textOf(element))
	}
	return urls
}
