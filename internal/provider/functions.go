package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/function"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
)

// definitionFunction is a provider function that takes a platform's name and some definitions.
type definitionFunction[T any] struct {
	name string
	// described lacks the first parameter, the platform.
	described function.Definition
	// formats is by the name that the functions take: a resource type, without "appdeploy_" and "_app".
	formats map[string]app.Format
	answer  func(format app.Format, specs []app.Spec) T
}

func (p *appProvider) Functions(context.Context) []func() function.Function {
	formats := map[string]app.Format{}
	for _, r := range p.resources() {
		formats[formatName(r.kind.name)] = r.kind.format
	}
	normalize := definitionFunction[string]{name: "normalize", formats: formats, described: function.Definition{
		Summary: "Returns a definition as canonical JSON",
		MarkdownDescription: "Returns a definition as canonical JSON, as a resource's `normalized` attribute holds it: an object, " +
			"or an array if there are several. It needs no cluster. The text may differ between releases, so do not store it.",
		Parameters: []function.Parameter{function.StringParameter{Name: "definition", MarkdownDescription: "The definition, as JSON or YAML."}},
		Return:     function.StringReturn{},
	}, answer: func(_ app.Format, specs []app.Spec) string { return lifecycle.Canonical(specs[0]) }}

	equivalent := definitionFunction[bool]{name: "equivalent", formats: formats, described: function.Definition{
		Summary:             "Tells whether two definitions mean the same",
		MarkdownDescription: "Tells whether two definitions mean the same, so that going from one to the other plans no change. It needs no cluster.",
		Parameters: []function.Parameter{
			function.StringParameter{Name: "first", MarkdownDescription: "A definition, as JSON or YAML."},
			function.StringParameter{Name: "second", MarkdownDescription: "The definition to compare it with."},
		},
		Return: function.BoolReturn{},
	}, answer: func(format app.Format, specs []app.Spec) bool {
		return lifecycle.Equivalent(format, specs[0], specs[1])
	}}

	return []func() function.Function{func() function.Function { return normalize }, func() function.Function { return equivalent }}
}

func formatName(resourceType string) string {
	return strings.TrimSuffix(strings.TrimPrefix(resourceType, providerName+"_"), "_app")
}

func (f definitionFunction[T]) formatNames() string {
	return "`" + strings.Join(slices.Sorted(maps.Keys(f.formats)), "`, `") + "`"
}

func (f definitionFunction[T]) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = f.name
}

func (f definitionFunction[T]) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	platform := function.StringParameter{Name: "platform", MarkdownDescription: "One of " + f.formatNames() + ", or a resource type's full name."}
	resp.Definition = f.described
	resp.Definition.Parameters = append([]function.Parameter{platform}, f.described.Parameters...)
}

func (f definitionFunction[T]) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	texts := make([]string, 1+len(f.described.Parameters))
	for i := range texts {
		if resp.Error = req.Arguments.GetArgument(ctx, i, &texts[i]); resp.Error != nil {
			return
		}
	}
	format, known := f.formats[formatName(texts[0])]
	if !known {
		resp.Error = function.NewArgumentFuncError(0, fmt.Sprintf("%q is not one of %s", texts[0], f.formatNames()))
		return
	}
	var specs []app.Spec
	for i, text := range texts[1:] {
		spec, err := lifecycle.Normalize(format, text, "", nil)
		if err != nil {
			resp.Error = function.NewArgumentFuncError(int64(1+i), err.Error())
			return
		}
		specs = append(specs, spec)
	}
	resp.Error = resp.Result.Set(ctx, f.answer(format, specs))
}
