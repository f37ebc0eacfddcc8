package release

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	tfjson "github.com/hashicorp/terraform-json"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// testdata/situations/VERSION/TYPE/SITUATION holds a configuration, the state that this version of the provider left,
// and what it planned from that state.
const (
	keptSituations = "testdata/situations"
	keptPlans      = "planned.json"
)

// situation is a point in an app's life at which a user may upgrade the provider.
type situation struct {
	name  string
	types []string
	// reach brings the server, the configuration and the state to that point.
	reach func(*keptApp)
	// goOn checks the applies that follow.
	goOn func(*keptApp)
}

var situations = []situation{
	{"healthy", keptTypes, deployFirst, staysUntilChanged},
	{"imported", keptTypes, func(a *keptApp) {
		deployFirst(a)
		a.Remove("terraform.tfstate")
		a.Import(a.address, a.importID())
	}, staysUntilChanged},
	{"failed_wait", []string{"kubernetes_app", "marathon_app", "yarn_app"}, func(a *keptApp) {
		deployFirst(a)
		deployBad(a)
	}, func(a *keptApp) {
		failsWithoutAWrite(a)
		rollsBackToFirst(a)
	}},
	// Each change to a job is a replace, so the wait that fails is a create's.
	{"failed_wait", []string{"yarn_job"}, func(a *keptApp) {
		deployBad(a)
		if a.Resource(a.address).Tainted {
			a.Run("untaint", a.address).ExpectExit(0)
		}
	}, func(a *keptApp) {
		failsWithoutAWrite(a)
		deploySecond(a)
	}},
	{"failed_wave", []string{"kubernetes_app"}, func(a *keptApp) {
		a.declare(a.inTwoWaves(firstGood, firstGood))
		a.Apply()
		a.declare(a.inTwoWaves(firstBad, secondGood))
		a.ApplyFails("failed")
	}, func(a *keptApp) {
		a.ApplyFails("failed")
		a.expectCommands(firstBad, firstGood)
		a.declare(a.inTwoWaves(secondBad, secondGood), "rollback_on_failure = true")
		a.ApplyFails("failed")
		a.expectCommands(firstGood, firstGood)
		a.declare(a.inTwoWaves(firstGood, secondGood))
		a.Apply()
		a.expectCommands(firstGood, secondGood)
		a.ExpectEmptyPlan()
	}},
	{"tainted", keptTypes, func(a *keptApp) {
		deployBad(a)
		a.Run("taint", a.address).ExpectExit(0)
	}, deploySecond},
}

func deployFirst(a *keptApp) {
	a.declare(a.definition(firstGood))
	a.Apply()
}

func deployBad(a *keptApp) {
	a.declare(a.definition(firstBad))
	a.ApplyFails("failed")
}

func deploySecond(a *keptApp) {
	a.declare(a.definition(secondGood))
	a.Apply()
	a.expectCommands(secondGood)
	a.ExpectEmptyPlan()
}

func staysUntilChanged(a *keptApp) {
	a.expectUntouchedBy(func() { a.Apply() })
	a.ExpectEmptyPlan()
	if a.resourceType == "yarn_job" {
		deploySecond(a)
	} else {
		rollsBackToFirst(a)
	}
}

func failsWithoutAWrite(a *keptApp) {
	before := a.writes()
	a.ApplyFails("failed")
	if writes := a.writes() - before; writes > 0 {
		a.t.Fatalf("a wait sent %d writes", writes)
	}
}

func rollsBackToFirst(a *keptApp) {
	a.declare(a.definition(secondBad), "rollback_on_failure = true")
	a.ApplyFails("failed")
	a.expectCommands(firstGood)
	if status := a.Resource(a.address).Status; !status.Healthy {
		a.t.Fatalf("after the rollback: %s", status)
	}
}

// plans are what a release planned from its own state.
type plans struct {
	WithoutRefresh planned `json:"without_refresh"`
	WithRefresh    planned `json:"with_refresh"`
}

// planned leaves last_change out of an empty plan, where it says nothing of that plan.
type planned struct {
	Actions tfjson.Actions    `json:"actions"`
	Action  string            `json:"action,omitempty"`
	Objects map[string]string `json:"objects,omitempty"`
}

func planOf(w *tfcli.Workspace, address string, args ...string) planned {
	change := w.Plan(args...).Change(address)
	// Without a refresh, the first plan also records that definition is sensitive. Its apply does not call the provider.
	if change.Actions.NoOp() || change.KeepsValues && slices.Contains(args, "-refresh=false") {
		return planned{Actions: tfjson.Actions{tfjson.ActionNoop}}
	}
	return planned{change.Actions, change.After.LastChange.Action, change.After.LastChange.Objects}
}

func decodePlans(t *testing.T, text string) (kept plans) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &kept); err != nil {
		t.Fatal(err)
	}
	return kept
}

func expectPlanned(t *testing.T, want, got planned) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("the plan differs from that of the release that wrote the state (-then +now):\n%s", diff)
	}
}

// eachSituation runs a test for each situation of each resource type, with its folder under a version's.
func eachSituation(t *testing.T, version string, test func(t *testing.T, s situation, resourceType, dir string)) {
	for _, s := range situations {
		for _, resourceType := range s.types {
			t.Run(version+"/"+resourceType+"/"+s.name, func(t *testing.T) {
				t.Parallel()
				test(t, s, resourceType, filepath.Join(keptSituations, version, resourceType, s.name))
			})
		}
	}
}

func TestKeptSituationPlansAsItDid(t *testing.T) {
	t.Parallel()
	for _, version := range keptVersions(t) {
		eachSituation(t, filepath.Base(version), func(t *testing.T, _ situation, resourceType, dir string) {
			w := openKept(t, dir)
			expectPlanned(t, decodePlans(t, w.Read(keptPlans)).WithoutRefresh, planOf(w, "appdeploy_"+resourceType+".kept", "-refresh=false"))
		})
	}
}

// Today's provider brings the server into the situation. The kept state then takes the place of its own.
func TestKeptSituationGoesOn(t *testing.T) {
	t.Parallel()
	for _, version := range keptVersions(t) {
		eachSituation(t, filepath.Base(version), func(t *testing.T, s situation, resourceType, dir string) {
			if resourceType == "yarn_app" || resourceType == "yarn_job" && s.name == "healthy" {
				cluster.Long(t)
			}
			a := newKeptApp(t, resourceType)
			s.reach(a)
			forThisRun := replacer(a.runValues())
			a.Write("terraform.tfstate", replaceInState(t, readFile(t, filepath.Join(dir, keptState)), forThisRun))
			a.Write("main.tf", forThisRun.Replace(readFile(t, filepath.Join(dir, "main.tf"))))
			kept := decodePlans(t, forThisRun.Replace(readFile(t, filepath.Join(dir, keptPlans))))
			expectPlanned(t, kept.WithRefresh, planOf(a.Workspace, a.address))
			s.goOn(a)
		})
	}
}

// TestKeepStateInEachSituation runs only when asked to, as TestKeepState does, and never replaces a kept file.
func TestKeepStateInEachSituation(t *testing.T) {
	version := os.Getenv("APPDEPLOY_KEEP_STATE")
	if version == "" {
		t.Skip("set APPDEPLOY_KEEP_STATE to a version to keep its state files")
	}
	eachSituation(t, version, func(t *testing.T, s situation, resourceType, dir string) {
		a := newKeptApp(t, resourceType)
		s.reach(a)
		fixedTexts := map[string]string{}
		for fixed, value := range a.runValues() {
			fixedTexts[value] = fixed
		}
		forAnyRun := replacer(fixedTexts)
		encoded, err := json.MarshalIndent(plans{planOf(a.Workspace, a.address, "-refresh=false"), planOf(a.Workspace, a.address)}, "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		a.Write("kept/"+keptPlans, forAnyRun.Replace(string(encoded))+"\n")
		a.Write("kept/main.tf", forAnyRun.Replace(a.Read("main.tf")))
		a.Write("kept/"+keptState, replaceInState(t, a.Read("terraform.tfstate"), forAnyRun))
		if err := os.CopyFS(dir, os.DirFS(filepath.Join(a.Dir, "kept"))); err != nil {
			t.Fatal(err)
		}
	})
}

// replacer tries longer texts first, since a path or a service's name may hold the user's name.
func replacer(replacements map[string]string) *strings.Replacer {
	var pairs []string
	for _, old := range slices.SortedFunc(maps.Keys(replacements), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, old, replacements[old])
	}
	return strings.NewReplacer(pairs...)
}

// Terraform saves private state in base64, and the plugin framework does the same to the provider's entry inside it.
var encodedPrivateState = regexp.MustCompile(`("(?:private|app)": ?")([A-Za-z0-9+/=]{40,})"`)

func replaceInState(t *testing.T, state string, replacements *strings.Replacer) string {
	t.Helper()
	return encodedPrivateState.ReplaceAllStringFunc(replacements.Replace(state), func(entry string) string {
		parts := encodedPrivateState.FindStringSubmatch(entry)
		decoded, err := base64.StdEncoding.DecodeString(parts[2])
		if err != nil {
			t.Fatal(err)
		}
		return parts[1] + base64.StdEncoding.EncodeToString([]byte(replaceInState(t, string(decoded), replacements))) + `"`
	})
}
