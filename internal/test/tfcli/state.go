package tfcli

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Resource is a resource or data source as the state holds it.
type Resource struct {
	Values
	Tainted bool
	// Attributes is the whole object, for what Values leaves out.
	Attributes json.RawMessage
	// Private is the provider's private state.
	Private []byte
}

// stateFile is read directly: `show -json` would start the provider each time, and leaves out the private state.
type stateFile struct {
	Outputs   map[string]struct{ Value json.RawMessage }
	Resources []struct {
		Module, Mode, Type, Name string
		Instances                []struct {
			IndexKey   json.RawMessage `json:"index_key"`
			Status     string
			Attributes json.RawMessage
			Private    []byte
		}
	}
}

// State returns everything in the state by address, such as appdeploy_yarn_app.web or data.appdeploy_apps.all["a"].
func (w *Workspace) State() map[string]Resource {
	w.t.Helper()
	state := map[string]Resource{}
	for _, block := range w.readState().Resources {
		name := block.Type + "." + block.Name
		if block.Mode == "data" {
			name = "data." + name
		}
		if block.Module != "" {
			name = block.Module + "." + name
		}
		for _, instance := range block.Instances {
			address := name
			if instance.IndexKey != nil {
				address += "[" + string(instance.IndexKey) + "]"
			}
			resource := Resource{Tainted: instance.Status == "tainted", Attributes: instance.Attributes, Private: instance.Private}
			if strings.HasPrefix(block.Type, "appdeploy_") {
				w.check(json.Unmarshal(instance.Attributes, &resource.Values))
			}
			state[address] = resource
		}
	}
	return state
}

// Resource returns one entry of State, and expects it to be there.
func (w *Workspace) Resource(address string) Resource {
	w.t.Helper()
	state := w.State()
	resource, ok := state[address]
	if !ok {
		w.t.Fatalf("the state does not hold %s, only %v", address, slices.Sorted(maps.Keys(state)))
	}
	return resource
}

// Output decodes the named output into target.
func (w *Workspace) Output(name string, target any) {
	w.t.Helper()
	output, ok := w.readState().Outputs[name]
	if !ok {
		w.t.Fatalf("the state has no output %s", name)
	}
	w.check(json.Unmarshal(output.Value, target))
}

func (w *Workspace) readState() stateFile {
	w.t.Helper()
	var state stateFile
	content, err := os.ReadFile(filepath.Join(w.Dir, "terraform.tfstate"))
	if errors.Is(err, fs.ErrNotExist) {
		return state
	}
	w.check(err)
	if len(content) > 0 { // A killed first apply leaves an empty file.
		w.check(json.Unmarshal(content, &state))
	}
	return state
}
