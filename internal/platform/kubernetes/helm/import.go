package helm

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

// mayBeGenerated finds the places, besides a Secret, at which charts put generated values or their checksums.
var mayBeGenerated = regexp.MustCompile(`^/data/|/env/[^/]*/value$|/(args|command)/#\d+$|/caBundle$|/annotations/.*(?i:checksum|hash|secret|password|token)`)

// Import takes the definition from the release's record, so that what others have added to the live objects stays theirs.
func (c *Client) Import(ctx context.Context, id string) (app.Imported, error) {
	name, err := ParseID(id)
	if err != nil {
		return app.Imported{}, err
	}
	record, err := c.Record(ctx, name)
	if err != nil {
		return app.Imported{}, err
	}
	objects, err := name.parse("the release's record", record.Manifest)
	if err != nil {
		return app.Imported{}, err
	}
	known := secretsIn(objects)
	var keys []string
	for i, each := range objects {
		live, err := c.read(ctx, name.queryFor(each.tree))
		if err != nil {
			return app.Imported{}, fmt.Errorf("reading %s: %w", name.keyOf(each.tree), err)
		}
		if live != nil {
			keys = append(keys, manifest.KeyOf(live).String())
		}
		definition.Set(each.tree, definition.Fields("metadata", "namespace"), name.keyOf(each.tree).Namespace)
		objects[i].tree = hideSecrets(each.tree, known)
	}
	if len(keys) == 0 {
		return app.Imported{}, fmt.Errorf("the release %s has a record, but every object of it %w", name, app.ErrNotFound)
	}
	imported, err := c.Client.Import(ctx, strings.Join(keys, ","))
	imported.ID, imported.Definition = name.String(), join(objects)
	return imported, err
}

// Move takes nothing beside the release's own objects.
func (c *Client) Move(ctx context.Context, id string, _ app.Spec) (app.Moved, error) {
	imported, err := c.Import(ctx, id)
	return app.Moved{Imported: imported, Whole: true}, err
}

func secretsIn(objects []object) manifest.SecretValues {
	trees := make([]definition.Object, len(objects))
	for i, each := range objects {
		trees[i] = each.tree
	}
	return manifest.SecretValuesOf(trees)
}

// hideSecrets puts a placeholder for each string that could be generated, since Helm's record does
// not say which were. That costs nothing: the first plan compares the chart's text with the live one there.
func hideSecrets(tree definition.Object, known manifest.SecretValues) definition.Object {
	key := manifest.KeyOf(tree)
	if key.Kind == crdKind {
		return tree
	}
	withoutCopies := textsOf(known.CopiesIn(tree).Hide(tree, ""))
	return rewrite(tree, func(place, text string) string {
		if text == "" || secrets.HasPlaceholder(text) || !mayBeGenerated.MatchString(place) && withoutCopies[place] == text {
			return text
		}
		return secrets.Placeholder("imported." + shortHash(key.String(), place))
	})
}

// Settings returns the release's values for a generated configuration, which Terraform
// prints. A value that is in one of its Secrets, or is named like a password, becomes a placeholder.
func (r *Record) Settings(name Name) []Setting {
	objects, _ := name.parse("", r.Manifest) // Import has read it.
	known, values := secretsIn(objects), definition.CloneObject(r.Values)
	definition.WalkStrings(r.Values, func(path definition.Path, text string) {
		if text != "" && !secrets.HasPlaceholder(text) && (secrets.NamesPassword(r.Values, path) || known.Message(text) != text) {
			definition.Set(values, path, secrets.PlaceholderAt(path.String()))
		}
	})
	escape := strings.NewReplacer(`\`, `\\`, ".", `\.`, "[", `\[`, "=", `\=`, ",", `\,`)
	var settings []Setting
	for _, key := range slices.Sorted(maps.Keys(values)) {
		settings = append(settings, Setting{Name: escape.Replace(key), Value: string(encode(values[key])), Type: "json"})
	}
	return settings
}

// Find lists the releases that Helm manages. The labels are those of Helm's records.
func (c *Client) Find(ctx context.Context, filter app.Filter) ([]app.Found, error) {
	records, err := c.helmRecords(ctx, filter.Scope, filter.Labels)
	revisions := map[string][]*kubeapi.Object{}
	for _, record := range records {
		id := Name{record.Namespace, record.Meta.Labels["name"]}.String()
		revisions[id] = append(revisions[id], record)
	}
	var found []app.Found
	for _, id := range slices.Sorted(maps.Keys(revisions)) {
		if runningRevision(revisions[id]) != nil {
			found = append(found, app.Found{ID: id, Name: id})
		}
	}
	return found, err
}
