package helm

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"terraform-provider-appdeploy/internal/definition"
)

// SettingTypes are the ways to read a Setting's value. The empty one is "auto".
var SettingTypes = []string{"auto", "string", "literal", "json", ""}

// Setting is an entry of set or set_sensitive.
type Setting struct {
	Name, Value, Type string
	Sensitive         bool
}

// MergeValues applies the documents and then the settings, in order, as Helm's command line does.
func MergeValues(documents []string, settings []Setting) (definition.Object, error) {
	merged := definition.Object{}
	for i, document := range documents {
		values, err := loader.LoadValues(strings.NewReader(document))
		if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
			return nil, fmt.Errorf("values[%d] is not a mapping; to read a file, use file(\"path\")", i)
		} else if err != nil {
			return nil, fmt.Errorf("values[%d]: %w", i, err)
		}
		merged = loader.MergeMaps(merged, values)
	}
	for _, setting := range settings {
		parse := strvals.ParseInto
		switch setting.Type {
		case "string":
			parse = strvals.ParseIntoString
		case "literal":
			parse = strvals.ParseLiteralInto
		case "json":
			parse = strvals.ParseJSON
		}
		err := parse(setting.Name+"="+setting.Value, merged)
		const advice = `A value with a comma, a brace or a backslash needs type = "literal"`
		switch {
		case err != nil && setting.Sensitive: // The parser's error quotes a part of the value.
			return nil, fmt.Errorf("set_sensitive %q cannot be read. %s", setting.Name, advice)
		case err != nil:
			return nil, fmt.Errorf("set %q: %w. %s", setting.Name, err, advice)
		}
	}
	return merged, nil
}
