package provider

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/lifecycle"
)

// fileDigests is the attribute of a resource whose Format is an app.FileReader. It is that Format's scope, so a
// release in the history is a definition together with the content that its files had.
const fileDigests = "file_digests"

func fileDigestsAttribute() schema.Attribute {
	return schema.MapAttribute{
		Computed: true, ElementType: types.StringType,
		MarkdownDescription: "The SHA-256 of each local file of the definition, by its path. Other content is a change, and a new modification time is not.",
	}
}

// planFileDigests reads the definition's local files, and puts their digests into the configuration and the plan.
func (r *appResource) planFileDigests(config, planned, saved attributes, diagnostics *diag.Diagnostics) {
	reader, readsFiles := r.kind.format.(app.FileReader)
	if !readsFiles {
		return
	}
	spec, err := lifecycle.Normalize(r.kind.format, definitionOf(config), "", nil)
	if err != nil {
		return // The plan itself reports that.
	}
	digests, earlier := map[string]string{}, textsOf(saved[fileDigests])
	for _, path := range reader.LocalFiles(spec) {
		digests[path], err = digestOf(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) && earlier[path] != "":
			// A checkout without a build must still be able to plan, and to destroy.
			digests[path] = earlier[path]
			diagnostics.AddWarning("A file of "+r.kind.format.ID(spec)+" is missing", path+" does not exist here, so this plan takes it to be as it was deployed.")
		case err != nil:
			diagnostics.AddError("Unable to read a file of "+r.kind.format.ID(spec), app.Clean(err.Error(), app.MaxTextBytes)+
				". A path is relative to the folder that Terraform runs in, and the file must be built before the plan.")
		}
	}
	config[fileDigests] = digestsValue(digests)
	planned[fileDigests] = config[fileDigests]
}

func digestOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// digestsValue is null without files, as it is after an import.
func digestsValue(digests map[string]string) tftypes.Value {
	mapType := tftypes.Map{ElementType: tftypes.String}
	if len(digests) == 0 {
		return tftypes.NewValue(mapType, nil)
	}
	values := attributes{}
	for path, digest := range digests {
		values[path] = text(digest)
	}
	return tftypes.NewValue(mapType, values)
}

// scopeOf returns what Format.Normalize takes beside the definition.
func scopeOf(values attributes) string {
	if digests := textsOf(values[fileDigests]); len(digests) > 0 {
		encoded, _ := json.Marshal(digests) // Strings always encode.
		return string(encoded)
	}
	return textOf(values["namespace"])
}

// saveFileDigests reverses scopeOf.
func saveFileDigests(values attributes, scope string) {
	if _, has := values[fileDigests]; has {
		var digests map[string]string
		_ = json.Unmarshal([]byte(scope), &digests) // An empty scope has none.
		values[fileDigests] = digestsValue(digests)
	}
}
