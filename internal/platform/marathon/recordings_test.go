package marathon

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
)

// sharedDir holds recordings of a real Marathon 1.8.244 and public definitions. It lies beside the checkout, if at all.
const sharedDir = "../../../../shared"

var recordedServer = appdef.Server{Version: appdef.ParseVersion("1.8.244"), MinPort: 10000, MaxPort: 20000, Role: "marathon"}

func recorded[T any](t *testing.T, name string) []T {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(sharedDir, "recordings", "marathon", name))
	if os.IsNotExist(err) {
		t.Skipf("the recordings of a real Marathon are not beside the checkout: %v", err)
	}
	var lines []T
	for decoder := json.NewDecoder(bytes.NewReader(text)); err == nil && decoder.More(); {
		lines = append(lines, *new(T))
		err = decoder.Decode(&lines[len(lines)-1])
	}
	if err != nil || len(lines) == 0 {
		t.Fatalf("%s has %d lines: %v", name, len(lines), err)
	}
	return lines
}

func parse(text string) (app.Spec, error) {
	documents, err := definition.Parse(text)
	if err != nil {
		return app.Spec{}, err
	}
	return Format{}.Normalize(documents, "", nil)
}

func mustParse(t testing.TB, text string) app.Spec {
	t.Helper()
	spec, err := parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return spec
}

func compare(from, to app.Spec, raw app.Memo) app.Comparison {
	comparison := app.Comparison{From: from, To: to, Diffs: map[string][]definition.Difference{}, Memo: raw}
	for _, object := range to.Objects {
		if before, shared := from.Find(object.Key); shared {
			comparison.Diffs[object.Key] = definition.Diff(before.Normal, object.Normal)
		}
	}
	return comparison
}

// expectNoDrift checks a server's answer against the definition that it was given, and returns the memo of that look.
func expectNoDrift(t *testing.T, declared app.Spec, answer []byte, server appdef.Server) app.Memo {
	t.Helper()
	object := declared.Objects[0]
	projected, defaults := (&liveApp{printed: answer}).definition(server).Project(object)
	if diff := definition.Diff(object.Normal, projected); len(diff) > 0 {
		t.Errorf("false drift: %v", diff)
	}
	defaults.PortlessCheck = false // the provider would have sent the index
	return app.WriteMemo(memo{object.Key: {ServerDefaults: defaults}})
}

func TestRecordedRoundTrips(t *testing.T) {
	// Whether a network needs a name depends on the server's --default_network_name.
	needServer := []string{"ip-address-empty", "network-without-name"}
	for _, line := range recorded[struct {
		Name, File string
		Body, App  json.RawMessage
	}](t, "roundtrip.jsonl") {
		t.Run(line.Name, func(t *testing.T) {
			if line.File != "" {
				var err error
				if line.Body, err = os.ReadFile(filepath.Join(sharedDir, "corpus", "marathon", filepath.Base(line.File))); err != nil {
					t.Fatal(err)
				}
			}
			if line.App == nil {
				_, err := parse(string(line.Body))
				fault, refused := errors.AsType[*definition.Error](err)
				if refused == slices.Contains(needServer, line.Name) || refused && len(fault.Path) == 0 {
					t.Errorf("Marathon refused it, and the plan says: %v", err)
				}
				return
			}
			sent, answer := mustParse(t, string(line.Body)), mustParse(t, string(line.App))
			raw := expectNoDrift(t, sent, line.App, recordedServer)
			expectNoDrift(t, answer, line.App, recordedServer)
			imported := mustParse(t, string(definition.Marshal((&liveApp{printed: line.App}).definition(recordedServer).Definition())))
			for name, comparison := range map[string]app.Comparison{
				"pasting the answer":           compare(sent, answer, raw),
				"the answer, with no server":   compare(sent, answer, nil),
				"the original, with no server": compare(answer, sent, nil),
				"the original after an import": compare(imported, sent, expectNoDrift(t, imported, line.App, recordedServer)),
			} {
				if change := (Format{}).Classify(comparison); change.Action() != app.ActionNone {
					t.Errorf("%s plans %s: %v", name, change.Action(), comparison.Diffs)
				}
			}
		})
	}
}

func TestRecordedChanges(t *testing.T) {
	for _, line := range recorded[struct {
		Name, Query, Verdict        string
		Create, Stored, Body, After json.RawMessage
	}](t, "changes.jsonl") {
		if !strings.Contains(line.Query, "partialUpdate=false") {
			continue
		}
		t.Run(line.Name, func(t *testing.T) {
			from := mustParse(t, string(line.Create))
			raw := expectNoDrift(t, from, line.Stored, recordedServer)
			// The id in the URL overrides the body's.
			text := strings.Replace(string(line.Body), `"id":"/other"`, `"id":"/app"`, 1)
			to, err := parse(text)
			got := "refused"
			if err == nil {
				got = Format{}.Classify(compare(from, to, raw)).Action().String()
			}
			want := line.Verdict
			switch {
			case strings.HasPrefix(line.Name, "health-without-index-"):
				want = "none" // Marathon restarts these on unchanged JSON
			case want == "refused" && strings.HasPrefix(line.Name, "resident-"):
				want = "recreate"
			}
			if got != want {
				t.Errorf("the plan says %s, want %s (%v)", got, want, err)
			}
			if line.After != nil && err == nil {
				expectNoDrift(t, to, line.After, recordedServer)
			}
		})
	}
}

// TestRecordedChangesAreCarriedOut sends each pair through the client, to the stand-in as each release. Whatever the
// request had to be rewritten to, the server must end up with the wanted app.
func TestRecordedChangesAreCarriedOut(t *testing.T) {
	lines := recorded[struct {
		Name, Query  string
		Create, Body json.RawMessage
	}](t, "changes.jsonl")
	for _, release := range []marathonstandin.Version{marathonstandin.Version015, marathonstandin.Version18, marathonstandin.Version111} {
		for _, line := range lines {
			from := mustParse(t, string(line.Create))
			to, err := parse(string(line.Body))
			refused := refusedBy[release] != nil && refusedBy[release].Match(slices.Concat([]byte(line.Name), line.Create, line.Body))
			if err != nil || refused || to.Objects[0].Key != from.Objects[0].Key {
				continue
			}
			t.Run(string(release)+"/"+line.Name, func(t *testing.T) {
				t.Parallel()
				client := connect(t, marathonstandin.New(t, marathonstandin.Options{Version: release, Speed: 20}).URL())
				raw := deploy(t, client, creation(from))
				comparison := compare(from, to, raw)
				deploy(t, client, app.Write{Ref: app.Ref{Spec: from, Memo: raw}, Comparison: comparison, Change: Format{}.Classify(comparison), Keys: to.Keys()})
			})
		}
	}
}

// refusedBy matches the pairs that use what a release does not have or allow.
var refusedBy = map[marathonstandin.Version]*regexp.Regexp{
	marathonstandin.Version015: regexp.MustCompile(`persistent|external|USER|overlay|"n1"|MESOS|change-networks`),
	marathonstandin.Version111: regexp.MustCompile(`"role"`),
}

// deploy writes, expects to read back what was wanted, and returns the memo.
func deploy(t *testing.T, client *Client, write app.Write) app.Memo {
	t.Helper()
	receipt, err := client.Apply(t.Context(), write)
	if err != nil {
		t.Fatal(err)
	}
	wanted := write.Comparison.To
	seen, err := client.Observe(t.Context(), app.Ref{Spec: wanted, Memo: receipt.Memo}, app.Query{Since: time.Now()})
	if err != nil {
		t.Fatal(err)
	}
	if change := (Format{}).Classify(compare(*seen.Live, wanted, seen.Memo)); change.Action() != app.ActionNone || len(seen.Warnings) > 0 {
		t.Errorf("the next plan says %s, with %v", change.Action(), seen.Warnings)
	}
	return seen.Memo
}
