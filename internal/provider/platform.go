package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-appdeploy/internal/app"
)

// platform is all that the provider knows of one platform.
type platform struct {
	// name is that of its provider setting, its value of "platform", and the middle of its data source's name.
	name string
	// settings describes the provider setting, which is optional.
	settings schema.SingleNestedAttribute
	// connect is called at most once in a run, when first needed, and sends no
	// request. settings is null or wholly known. With nothing set, in it or in
	// the environment, the error says what to set.
	connect   func(ctx context.Context, settings types.Object) (connection, error)
	resources []resourceKind
	lookup    lookupKind
}

// connection is a configured platform.
type connection struct {
	// clients has a Client for each resourceKind's name. One that is an app.Finder serves terraform query.
	clients   map[string]app.Client
	inspector app.Inspector
	lister    app.Lister
	cluster   app.ClusterReader
}

// resourceKind is one resource type. Its texts are Markdown, for the schema.
type resourceKind struct {
	// name follows "appdeploy_".
	name   string
	format app.Format
	memo   app.MemoFormat
	// description says what the resource is, and the next two what those attributes hold.
	description, definitionHelp, idHelp string
	// namespaceHelp is empty for a resource without the namespace argument.
	namespaceHelp string
	// findScope names the list resource's argument that fills app.Filter.Scope. It is empty if there is no list resource.
	findScope, findScopeHelp string
}

func (k resourceKind) typeName() string {
	return providerName + "_" + k.name
}

// lookupKind is the data source that reads one app.
type lookupKind struct {
	description string
	arguments   []lookupArgument
	validators  []datasource.ConfigValidator
}

// lookupArgument is one of its string arguments.
type lookupArgument struct {
	name, help string
	required   bool
	// field returns the part of the Lookup that the argument fills.
	field func(lookup *app.Lookup) *string
}
