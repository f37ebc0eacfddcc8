package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/definition/schema"
)

var (
	text    = schema.Type{Kind: schema.String}
	appType = schema.RecordOf(schema.Fields{
		"name":   text,
		"count":  schema.IntegerIn(0, 9).Or(definition.Int(1)),
		"limit":  {Kind: schema.Number, Max: 99, Word: "unlimited"},
		"debug":  {Kind: schema.Boolean, Default: false},
		"mode":   schema.OneOf("RO", "RW"),
		"env":    schema.MapOf(text.EvenEmpty()),
		"tags":   schema.SetOf(text),
		"ports":  schema.ListOf(schema.IntegerIn(0, 99)).EvenEmpty(),
		"image":  schema.RecordOf(schema.Fields{"id": text.Needed()}),
		"parts":  schema.KeyedBy("name", schema.Fields{"name": text, "size": schema.IntegerIn(0, 9).Or(definition.Int(1)).Shown()}),
		"recent": text.From(2),
		"state":  {Kind: schema.Ignored},
	})
)

// read returns the short form, or the faults.
func read(t *testing.T, reader *schema.Reader, written string) string {
	t.Helper()
	documents, err := definition.Parse(written)
	if err != nil {
		t.Fatal(err)
	}
	tree := reader.Read(appType, definition.At[definition.Object](documents[0].Root))
	if err := reader.Err(documents[0]); err != nil {
		return strings.ReplaceAll(err.Error(), "document 1, line 1, ", "")
	}
	return definition.Canonical(appType.Shorten(tree))
}

func TestBothDialects(t *testing.T) {
	const same = ""
	for _, test := range []struct{ written, strict, lenient string }{
		{`{count: 1.0, debug: false, name: null, state: [1], tags: [], env: {}}`, `{}`, same},
		{`{tags: [b, a, b], ports: [], env: {A: ""}}`, `{"env":{"A":""},"ports":[],"tags":["a","b"]}`, same},
		{`{parts: [{name: a}], limit: unlimited}`, `{"limit":"unlimited","parts":[{"name":"a","size":1}]}`, same},
		{`{name: ""}`, `{"name":""}`, `{}`},
		{`{name: 1.10}`, `name: must be a string, not a number; put it in quotes`, `{"name":"1.10"}`},
		{`{count: " 2"}`, `count: must be a whole number, not a string`, `{"count":2}`},
		{`{count: 2G}`, `count: must be a whole number, not a string`, `count: must be a whole number, without a unit`},
		{`{debug: "true"}`, `debug: must be true or false, not a string`, `{"debug":true}`},
		{`{mode: ro}`, `{"mode":"RO"}`, `mode: the case of this value matters: write RO`},
		{`{tags: [null]}`, `tags[0]: must be a string, not null`, `{}`},
		{`{mode: 1}`, `mode: must be one of "RO", "RW"`, same},
		{`{limit: none}`, `limit: must be a number or "unlimited", not a string`, same},
		{`{ports: [-1, 100, 1.5]}`, "ports[0]: must be at least 0\nports[1]: must be at most 99\nports[2]: must be a whole number", same},
		{`{image: {}}`, `image.id: is required`, same},
		{`{parts: [{name: a}, {name: a}, {}]}`, "parts[1].name: an earlier item has the same name\nparts[2].name: is required", same},
		{`{parts: [{name: a, size: 10}]}`, `parts[name=a].size: must be at most 9`, same},
	} {
		if test.lenient == same {
			test.lenient = test.strict
		}
		for lenient, want := range map[bool]string{false: test.strict, true: test.lenient} {
			if got := read(t, &schema.Reader{Lenient: lenient}, test.written); got != want {
				t.Errorf("%s, lenient %v:\ngot  %s\nwant %s", test.written, lenient, got, want)
			}
		}
	}
}

func TestReaderOptions(t *testing.T) {
	reader := &schema.Reader{
		Version:     1,
		KeepUnknown: func(path definition.Path) bool { return path.Is("kept") },
		Unchecked:   func(value string) bool { return value == "later" },
	}
	got := read(t, reader, `{recent: a, kept: 1, image: {id: a, typo: 1}, mode: later}`)
	if want := `{"image":{"id":"a"},"kept":1,"mode":"later"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := schema.Summary(reader.Unknown); got != "image.typo, kept" {
		t.Errorf("the unknown keys are %s", got)
	}
}

func TestFaultsAreBoundedAndHaveLines(t *testing.T) {
	written := "env:\n"
	for i := range 50 {
		written += fmt.Sprintf("  K%02d: [hunter2]\n", i)
	}
	got := read(t, &schema.Reader{}, written)
	if strings.Count(got, "\n") != 9 || !strings.HasPrefix(got, "document 1, line 2, env.K00: ") || strings.Contains(got, "hunter2") {
		t.Errorf("got %s", got)
	}
}

func TestAt(t *testing.T) {
	for written, want := range map[string]bool{
		"env.ANY": true, "parts[name=a].size": true, "parts.*.size": true, "*.id": true,
		"parts.size": false, "env[0]": false, "name.below": false, "image.typo": false,
	} {
		path, err := definition.ParsePath(written)
		if got := len(appType.At(path)) > 0; err != nil || got != want {
			t.Errorf("%s: got %v, %v", written, got, err)
		}
	}
}
