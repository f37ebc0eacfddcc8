package submission

import (
	"strings"
	"testing"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

func read(text string) (app.Object, error) {
	documents, err := definition.Parse(text)
	if err != nil {
		return app.Object{}, err
	}
	spec, err := Format{}.Normalize(documents, "", nil)
	if err != nil {
		return app.Object{}, err
	}
	return spec.Objects[0], nil
}

func mustRead(t testing.TB, text string) app.Object {
	t.Helper()
	object, err := read(text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return object
}

// job returns a submission in YAML. The fields replace those of the same name.
func job(fields, containerFields string) string {
	return "am-container-spec: {<<: {commands: {command: run now}}, " + containerFields + "}\n" + fields
}

func TestMeaning(t *testing.T) {
	for name, test := range map[string]struct {
		a, b string
		same bool
	}{
		"defaults":            {job("", ""), job("application-id: x\nqueue: root.default\npriority: -1\nunmanaged-AM: 'false'\napplication-type: YARN", "environment: {entry: []}"), true},
		"quoted numbers":      {job("resource: {memory: 64}", ""), job("resource: {memory: '64', vCores: '1'}", ""), true},
		"credentials":         {job("", ""), job("", "credentials: {tokens: {entry: [{key: a, value: b}]}}"), true},
		"a split command":     {job("", ""), job("", "commands: [run, now]"), true},
		"forms of a map":      {job("", "environment: {A: 1, B: 2}"), job("", "environment: {entry: [{key: B, value: '2'}, {key: A, value: 1}]}"), true},
		"a lone entry":        {job("", "environment: {entry: x}"), job("", "environment: {entry: {key: entry, value: x}}"), true},
		"tags":                {job("application-tags: {tag: [B, a]}", ""), job("application-tags: [a, b]", ""), true},
		"a variable":          {job("", "environment: {A: 1}"), job("", "environment: {A: 2}"), false},
		"an empty variable":   {job("", ""), job("", "environment: {A: ''}"), false},
		"the commands' order": {job("", ""), job("", "commands: [now, run]"), false},
		"an unknown key":      {job("future: 1", ""), job("future: 2", ""), false},
	} {
		if diff := definition.Diff(mustRead(t, test.a).Normal, mustRead(t, test.b).Normal); len(diff) == 0 != test.same {
			t.Errorf("%s: the differences are %v", name, diff)
		}
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		job("", "commands: 'command:\u00a0run'"):                             "am-container-spec.commands: must be a mapping",
		"application-name: x":                                                "am-container-spec.commands.command: is required",
		job("resource: {memory: 1G}", ""):                                    "line 2, resource.memory: must be a whole number",
		job("", "local-resources: {a: {resource: 'hdfs:///a', type: FILE}}"): "local-resources.entry[key=a].value.visibility: is required",
		job("", "local-resources: {a: {type: JAR}}"):                         `must be one of "FILE", "ARCHIVE", "PATTERN"`,
		job("", "environment: {entry: [{key: A}, {key: A}]}"):                "an earlier item has the same key",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestRequestIsInTheServersForm(t *testing.T) {
	object := mustRead(t, job("application-tags: [a]", "environment: {A: '((secret.a))'}, credentials: {secrets: {k: v}}"))
	want := `{"am-container-spec":{"commands":{"command":["run now"]},"credentials":{"secrets":{"entry":[{"key":"k","value":"v"}]}},` +
		`"environment":{"entry":[{"key":"A","value":"\\\"x\n"}]}},"application-id":"application_1_1","application-tags":{"tag":["a","` + Tag(object) + `","appdeploy-confidential"]}}`
	if got := string(Request(object, "application_1_1", secrets.Values{"a": "\"x\n"})); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOurTagsNeverExceedYARNsLimit(t *testing.T) {
	for own, want := range map[string]int{"a,b,c,d,e,f,g,h": 2, "a,b,c,d,e,f,g,h,i": 1, "a,b,c,d,e,f,g,h,i,j": 0} {
		object := mustRead(t, job("application-tags: ["+own+"]", "environment: {A: '((secret.a))'}"))
		if request := string(Request(object, "application_1_1", nil)); strings.Count(request, `"appdeploy-`) != want {
			t.Errorf("want %d tags of ours in %s", want, request)
		}
	}
}

func FuzzNormalize(f *testing.F) {
	f.Add(job("application-tags: [B, a]\nresource: {memory: 1}\nfuture: [1]", "environment: {A: 1}, credentials: {secrets: {k: v}}"))
	f.Add(string(definition.Marshal(StandIn("a", "SPARK", "root.batch"))))
	f.Fuzz(func(t *testing.T, text string) {
		if object, err := read(text); err == nil {
			if diff := definition.Diff(object.Normal, mustRead(t, string(definition.Marshal(object.Normal))).Normal); len(diff) > 0 {
				t.Fatalf("normalizing again changes %v", diff)
			}
		}
	})
}
