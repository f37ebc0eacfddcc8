package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	providerschema "github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes"
	"terraform-provider-appdeploy/internal/platform/kubernetes/helm"
)

const helmApp = "helm_app"

var (
	helmArguments = []string{"name", "namespace", "create_namespace", "chart", "repository", "version", "values", "set", "set_sensitive", "skip_crds", "disable_webhooks"}
	helmOutputs   = []string{"chart_version", "app_version", "chart_digest", "revision"}
	settingType   = tftypes.Object{AttributeTypes: map[string]tftypes.Type{"name": tftypes.String, "value": tftypes.String, "type": tftypes.String}}
)

func helmKind() resourceKind {
	return resourceKind{
		name: helmApp, format: helm.Format{}, memo: kubernetes.MemoFormat, source: helmSource{},
		description: "Deploys a Helm chart as one app, with no `helm` program, and waits until its workloads run. " +
			"The plan names each object's cost, drift is repaired, and generated passwords stay as they are and out of state.",
		definitionHelp: "The rendered manifests, with a placeholder for each secret or generated value.",
		idHelp:         "The release's namespace and name, such as `shop/web`.",
		namespaceHelp:  "The release's namespace. Defaults to `default`. Another one replaces the release.",
		findScope:      "namespace",
		findScopeHelp:  "The namespace in which to look for Helm's releases. Defaults to all of them.",
	}
}

// helmSource renders a chart.
type helmSource struct{}

func (helmSource) describe(attributes map[string]schema.Attribute) {
	settings := func(help string, sensitive bool) schema.Attribute {
		return schema.ListNestedAttribute{Optional: true, MarkdownDescription: help, NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"name":  schema.StringAttribute{Required: true, MarkdownDescription: "The value's path, such as `image.tag` or `hosts[0]`."},
			"value": schema.StringAttribute{Required: true, Sensitive: sensitive, MarkdownDescription: "The value."},
			"type": schema.StringAttribute{
				Optional: true, Validators: []validator.String{stringvalidator.OneOf(helm.SettingTypes...)},
				MarkdownDescription: "`auto`, the default, reads it as `--set` does. `string`, `literal` and `json` read it as `--set-string` and its like do.",
			},
		}}}
	}
	maps.Copy(attributes, map[string]schema.Attribute{
		"name": schema.StringAttribute{Required: true, MarkdownDescription: "The release's name. Another one replaces the release."},
		"chart": schema.StringAttribute{
			Required:            true,
			MarkdownDescription: "The chart's name in `repository`, the path of a folder or an archive, or an `oci://` or `https://` URL.",
		},
		"repository": schema.StringAttribute{Optional: true, MarkdownDescription: "The URL of a chart repository or, with `oci://`, of a registry. Credentials go in the provider's `helm` setting."},
		"version": schema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "The chart's version, or a range such as `~1.2`, which every plan resolves anew. Defaults to the newest that is no prerelease.",
		},
		"values": schema.ListAttribute{
			Optional: true, Sensitive: true, ElementType: types.StringType,
			MarkdownDescription: "Values as YAML or JSON text; later ones win. Strings may hold `((secret.name))`. A plan does not print them: `last_change` says what they change.",
		},
		"set":              settings("Single values, which win over `values`.", false),
		"set_sensitive":    settings("Single values that no plan or message shows, which win over `set`. State keeps them; `secrets_wo` avoids that.", true),
		"create_namespace": optionalFlag("If true, the namespace is created where it is missing, and is never deleted. Defaults to false."),
		"skip_crds":        optionalFlag("If true, the chart's `crds` folder is left out. Defaults to false: its CRDs are installed, upgraded, and kept on destroy."),
		"disable_webhooks": optionalFlag("If true, none of the chart's hooks run. The name is `helm_release`'s. Defaults to false."),

		"chart_version": schema.StringAttribute{Computed: true, MarkdownDescription: "The version of the chart that is deployed."},
		"app_version":   schema.StringAttribute{Computed: true, MarkdownDescription: "That chart's `appVersion`."},
		"chart_digest":  schema.StringAttribute{Computed: true, MarkdownDescription: "The SHA-256 of that chart's archive, or of its folder's files."},
		"revision":      schema.Int64Attribute{Computed: true, MarkdownDescription: "`.Release.Revision`. It rises with each apply that deploys other objects."},
	})
}

func (helmSource) validate(config attributes) (err error) {
	if config["name"].IsKnown() && config["namespace"].IsKnown() {
		err = releaseName(config).Check()
	}
	if config["chart"].IsKnown() && textOf(config["chart"]) == "" {
		err = errors.Join(err, errors.New("chart is empty"))
	}
	if allKnown(config, "values", "set", "set_sensitive") {
		_, invalid := chartValues(config)
		err = errors.Join(err, invalid)
	}
	return err
}

func (helmSource) sensitive(values attributes) (hidden []string) {
	for _, setting := range settingsOf(values, "set_sensitive") {
		hidden = append(hidden, setting.Value)
		// Helm may read the value as a list or a tree, or take escapes out of it.
		parsed, _ := helm.MergeValues(nil, []helm.Setting{setting})
		definition.WalkStrings(parsed, func(_ definition.Path, text string) { hidden = append(hidden, text) })
	}
	return slices.DeleteFunc(hidden, func(value string) bool { return value == "" })
}

func allKnown(values attributes, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !values[name].IsFullyKnown() })
}

func releaseName(values attributes) helm.Name {
	return helm.Name{Namespace: cmp.Or(textOf(values["namespace"]), "default"), Release: textOf(values["name"])}
}

func chartReference(values attributes) helm.Reference {
	return helm.Reference{Chart: textOf(values["chart"]), Repository: textOf(values["repository"]), Version: textOf(values["version"])}
}

func chartValues(values attributes) (definition.Object, error) {
	var documents []string
	for _, document := range elementsOf(values["values"]) {
		documents = append(documents, textOf(document))
	}
	return helm.MergeValues(documents, slices.Concat(settingsOf(values, "set"), settingsOf(values, "set_sensitive")))
}

func settingsOf(values attributes, name string) (settings []helm.Setting) {
	for _, element := range elementsOf(values[name]) {
		if parts := attributesOf(element); isSet(element) {
			settings = append(settings, helm.Setting{Name: textOf(parts["name"]), Value: textOf(parts["value"]), Type: textOf(parts["type"]), Sensitive: name != "set"})
		}
	}
	return settings
}

func settingsValue(settings []helm.Setting) tftypes.Value {
	if len(settings) == 0 {
		return tftypes.NewValue(tftypes.List{ElementType: settingType}, nil)
	}
	return listValue(settingType, settings, func(setting helm.Setting) tftypes.Value {
		return tftypes.NewValue(settingType, attributes{"name": text(setting.Name), "value": text(setting.Value), "type": optionalText(setting.Type)})
	})
}

// moved reads helm_release's state, in which these attributes have had one form since its version 2.
func (helmSource) moved(typeName string, state []byte) (attributes, error) {
	if typeName != "helm_release" {
		return nil, nil
	}
	var old struct {
		Name, Namespace, Chart, Repository, Version string
		Values                                      []string
		Set                                         []helm.Setting
		SetSensitive                                []helm.Setting `json:"set_sensitive"`
		CreateNamespace                             bool           `json:"create_namespace"`
	}
	if json.Unmarshal(state, &old) != nil || old.Name == "" {
		return nil, errors.New("this is not the state of a helm_release")
	}
	values := attributes{
		"name": text(old.Name), "namespace": optionalText(old.Namespace), "chart": text(old.Chart),
		"repository": optionalText(old.Repository), "version": optionalText(old.Version),
		"set": settingsValue(old.Set), "set_sensitive": settingsValue(old.SetSensitive),
	}
	if values["id"] = text(releaseName(values).String()); len(old.Values) > 0 {
		values["values"] = listValue(tftypes.String, old.Values, text)
	}
	if old.CreateNamespace {
		values["create_namespace"] = flag(true)
	}
	return values, nil
}

func helmSettingsSchema() providerschema.Attribute {
	entries := func(help, urlHelp string) providerschema.Attribute {
		return providerschema.ListNestedAttribute{Optional: true, MarkdownDescription: help, NestedObject: providerschema.NestedAttributeObject{
			Attributes: map[string]providerschema.Attribute{
				"url":      providerschema.StringAttribute{Required: true, MarkdownDescription: urlHelp + " The entry serves every chart under it; the longest match wins."},
				"username": textSetting("The user to sign in as."),
				"password": secretSetting("That user's password or token."),
				"tls":      tlsAttribute(),
			},
		}}
	}
	return providerschema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "Where `appdeploy_helm_app` gets its charts. Public ones need no entry.",
		Attributes: map[string]providerschema.Attribute{
			"repositories": entries("Credentials and certificates for chart repositories.", "The repository's URL."),
			"registries":   entries("Credentials and certificates for OCI registries.", "The registry, as `oci://host`, or as `http://host` if it has no TLS."),
			"cache_dir":    textSetting("The folder for downloaded and planned charts. Defaults to `APPDEPLOY_CACHE_DIR`, or `appdeploy` in the user's cache folder."),
		},
	}
}

// chartStore returns nil while the settings are not known.
func chartStore(value tftypes.Value) (*helm.Store, error) {
	if !value.IsFullyKnown() {
		return nil, nil
	}
	settings := attributesOf(value)
	store := &helm.Store{Folder: cmp.Or(textOf(settings["cache_dir"]), os.Getenv("APPDEPLOY_CACHE_DIR"))}
	if base, err := os.UserCacheDir(); err == nil && store.Folder == "" {
		store.Folder = filepath.Join(base, providerName)
	}
	for name, list := range map[string]*[]helm.Access{"repositories": &store.Repositories, "registries": &store.Registries} {
		for i, element := range elementsOf(settings[name]) {
			entry := attributesOf(element)
			if parsed, err := url.Parse(textOf(entry["url"])); name == "repositories" && (err != nil || parsed.Host == "") {
				return nil, fmt.Errorf("helm.repositories[%d].url is not a URL such as https://charts.example.com", i)
			}
			transport, err := httpapi.NewTransport(tlsOf(entry["tls"]))
			if err != nil {
				return nil, fmt.Errorf("helm.%s[%d]: %w", name, i, err)
			}
			*list = append(*list, helm.Access{URL: textOf(entry["url"]), Username: textOf(entry["username"]), Password: textOf(entry["password"]), Transport: transport})
		}
	}
	return store, nil
}
