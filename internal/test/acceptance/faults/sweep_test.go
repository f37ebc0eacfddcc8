// Package faults shows that faults, interruptions and Terraform's own lifecycle settings lose nothing, on every resource.
package faults

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/test/acceptance/crossplatform"
	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/faultproxy"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

// breakage is one way to break an operation.
type breakage struct {
	name string
	rule faultproxy.Rule
	// kill ends Terraform with SIGKILL once the server has acted.
	kill bool
}

func breakages() []breakage {
	hang := 2 * time.Second
	if cluster.Full() {
		hang = 0 // until the provider gives up
	}
	return []breakage{
		{name: "refused", rule: faultproxy.Rule{Fault: faultproxy.Refused}},
		{name: "cut", rule: faultproxy.Rule{Fault: faultproxy.Cut}},
		{name: "429", rule: faultproxy.Rule{Fault: faultproxy.TooManyRequests}},
		{name: "500", rule: faultproxy.Rule{Fault: faultproxy.ServerError}},
		{name: "503", rule: faultproxy.Rule{Fault: faultproxy.Unavailable}},
		{name: "error-page", rule: faultproxy.Rule{Fault: faultproxy.ErrorPage}},
		{name: "login-page", rule: faultproxy.Rule{Fault: faultproxy.LoginPage}},
		{name: "truncated", rule: faultproxy.Rule{Fault: faultproxy.Truncated}},
		{name: "hang", rule: faultproxy.Rule{Fault: faultproxy.Hang, HangFor: hang}},
		// The provider retries a single fault. This one fails the apply, wherever that has got to.
		{name: "locked-out", rule: faultproxy.Rule{Fault: faultproxy.Forbidden, Times: faultproxy.Forever}},
		{name: "kill", rule: faultproxy.Rule{Fault: faultproxy.Cut, Match: faultproxy.Request.Write}, kill: true},
	}
}

func (b breakage) at(n int) breakage {
	if b.kill {
		b.rule.Nth = n
	} else {
		b.rule.Match = nthRequestOnwards(n)
	}
	return b
}

// nthRequestOnwards counts a poll only the first two times after a write. A wait repeats it for as long as it lasts,
// which on a busy machine would leave the sweep no end.
func nthRequestOnwards(n int) func(faultproxy.Request) bool {
	var readsSinceWrite map[string]int
	counted := 0
	return func(r faultproxy.Request) bool {
		if r.Write() {
			readsSinceWrite = map[string]int{}
		} else if readsSinceWrite != nil {
			readsSinceWrite[r.Path]++
		}
		if readsSinceWrite[r.Path] <= 2 {
			counted++
		}
		return counted >= n
	}
}

// operation is one step in an app's life.
type operation struct {
	name    string
	app     crossplatform.App
	trigger string
	// starts is how many instances it must start: no more, and no fewer.
	starts int
}

const (
	create  = "create"
	destroy = "destroy"
)

func serving(instances int, release string) crossplatform.App {
	return crossplatform.App{Instances: instances, Release: release, Behaviour: crossplatform.Serve}
}

func life(kind crossplatform.Kind) []operation {
	if kind == crossplatform.YARNJob {
		return []operation{{create, serving(1, "1"), "a", 1}, {"update", serving(1, "2"), "a", 1}, {destroy, serving(1, "2"), "a", 0}}
	}
	operations := []operation{
		{create, serving(1, "1"), "a", 1},
		{"update", serving(1, "2"), "a", 1},
		{"restart", serving(1, "2"), "b", 1},
		{"scale", serving(2, "2"), "b", 1},
		{destroy, serving(2, "2"), "b", 0},
	}
	if slices.Contains(crossplatform.Engines, kind) {
		return append(operations[:3], operation{destroy, serving(1, "2"), "b", 0})
	}
	return operations
}

// TestFaultSample breaks each operation once, in ways and at requests drawn from APPDEPLOY_TEST_SEED.
func TestFaultSample(t *testing.T) {
	t.Parallel()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("APPDEPLOY_TEST_SEED"), "1"), 10, 64)
	if err != nil {
		t.Fatalf("APPDEPLOY_TEST_SEED: %v", err)
	}
	lives := map[crossplatform.Kind]int{crossplatform.Marathon: 2}
	for i, kind := range crossplatform.KindsAndEngines {
		random := rand.New(rand.NewPCG(seed, uint64(i)))
		deck := breakages()
		random.Shuffle(len(deck), func(a, b int) { deck[a], deck[b] = deck[b], deck[a] })
		dealt := 0
		for round := range max(lives[kind], 1) {
			hand := map[string]breakage{}
			for _, op := range life(kind) {
				hand[op.name] = aim(deck[dealt%len(deck)], random)
				dealt++
			}
			t.Run(fmt.Sprintf("%s/%d", kind, round+1), func(t *testing.T) {
				if kind == crossplatform.YARNJob {
					cluster.Long(t)
				}
				t.Parallel()
				if struck := live(t, kind, hand); len(struck) < len(hand) {
					t.Errorf("only %v met their fault", struck)
				}
			})
		}
	}
}

// aim picks a request that every operation makes: mostly its first write, or else one of its first two requests.
func aim(b breakage, random *rand.Rand) breakage {
	if b.kill || random.IntN(4) > 0 {
		b.rule.Match = firstWriteOnwards()
		return b
	}
	return b.at(1 + random.IntN(2))
}

func firstWriteOnwards() func(faultproxy.Request) bool {
	written := false
	return func(r faultproxy.Request) bool {
		written = written || r.Write()
		return written
	}
}

// TestFaultSweep breaks the nth request of each operation, in each way, for n up to the operation's last request.
func TestFaultSweep(t *testing.T) {
	cluster.Long(t)
	crossplatform.Each(t, crossplatform.KindsAndEngines, func(t *testing.T, kind crossplatform.Kind) {
		for _, b := range breakages() {
			t.Run(b.name, func(t *testing.T) {
				t.Parallel()
				// A hang mostly waits, so several lives can sit theirs out together.
				together := 1
				if b.rule.Fault == faultproxy.Hang {
					together = 8
				}
				for first, more := 1, true; more; first += together {
					reached := make([]bool, together)
					var lives sync.WaitGroup
					for i := range together {
						lives.Go(func() { reached[i] = breakNth(t, kind, b, first+i) })
					}
					lives.Wait()
					more = reached[together-1]
				}
			})
		}
	})
}

// breakNth runs one life of the sweep, and reports whether some operation may have a later request.
func breakNth(t *testing.T, kind crossplatform.Kind, b breakage, n int) bool {
	hand := map[string]breakage{}
	for _, op := range life(kind) {
		hand[op.name] = b.at(n)
	}
	var struck []string
	passed := t.Run(strconv.Itoa(n), func(t *testing.T) { struck = live(t, kind, hand) })
	// A life that failed, or that -run left out, does not tell.
	return len(struck) > 0 || (!passed || struck == nil) && n < 30
}

// live takes a new app through its life, with each operation broken as the hand says. It returns the operations
// that got as far as their fault.
func live(t *testing.T, kind crossplatform.Kind, hand map[string]breakage) []string {
	s := crossplatform.New(t, kind)
	struck := []string{}
	for _, op := range life(kind) {
		before := s.See()
		s.Declare(op.app, crossplatform.QuickWait, fmt.Sprintf("restart_triggers = { run = %q }", op.trigger))
		first, broken := attempt(s, op, hand[op.name])
		if len(broken) > 0 {
			struck = append(struck, op.name)
			t.Logf("%s, %s of %s: exit code %d %v", op.name, hand[op.name].name, broken[0], first.ExitCode, first.Errors())
		}
		tainted := false
		if first.ExitCode != 0 {
			if len(broken) == 0 {
				t.Fatalf("%s failed with no fault: %s", op.name, first)
			}
			tainted = recoverFrom(t, s, op, first)
		}
		expectAgreement(t, s, op, before, tainted)
	}
	return struck
}

func (op operation) args() []string {
	if op.name == destroy {
		return []string{"-destroy"}
	}
	return nil
}

func attempt(s *crossplatform.Stage, op operation, b breakage) (tfcli.Result, []faultproxy.Request) {
	started := make(chan *tfcli.Process, 1)
	if b.kill {
		b.rule.Then = sync.OnceFunc(func() { (<-started).Kill() })
	}
	s.Proxy.Break(b.rule)
	defer s.Proxy.Reset()
	process := s.StartApply(op.args()...)
	started <- process
	return process.Wait(), s.Proxy.Broken()
}

var printedImport = regexp.MustCompile(`import \{ to = \S+ id = ("(?:[^"\\]|\\.)*") \}`)

// recoverFrom does what a user may after a failed apply: one more, or the import that it prints after a killed create.
// It reports whether that apply replaced a tainted resource.
func recoverFrom(t *testing.T, s *crossplatform.Stage, op operation, first tfcli.Result) (tainted bool) {
	t.Helper()
	killed := first.ExitCode < 0
	// A job is updated by a replace, whose second half is a create.
	creates := op.name == create || (op.name != destroy && s.Kind == crossplatform.YARNJob)
	if !killed {
		saved, kept := s.State()[s.Address]
		if !kept && s.See().Copies > 0 {
			t.Fatalf("%s left the app outside state: %s", op.name, first)
		}
		tainted = saved.Tainted
	}
	second := s.StartApply(op.args()...).Wait()
	if match := printedImport.FindStringSubmatch(second.Text()); killed && creates && match != nil {
		s.Write("import.tf", fmt.Sprintf("import {\n  to = %s\n  id = %s\n}\n", s.Address, match[1]))
		defer s.Remove("import.tf")
		second = s.StartApply().Wait()
	}
	second.ExpectExit(0)
	if tainted && !creates {
		t.Fatalf("%s tainted the resource: %s", op.name, first)
	}
	return tainted
}

func expectAgreement(t *testing.T, s *crossplatform.Stage, op operation, before crossplatform.Sighting, tainted bool) {
	t.Helper()
	if op.name == destroy {
		if seen, state := s.See(), s.State(); seen.Copies > 0 || seen.Starts != before.Starts || len(state) > 0 {
			t.Fatalf("after the destroy the platform has %+v, and state has %d resources", seen, len(state))
		}
		return
	}
	s.Await("the "+op.name+" to take effect", func(seen crossplatform.Sighting) bool {
		return seen.Running == op.app.Instances && seen.Release == op.app.Release && seen.Starts >= before.Starts+op.starts
	})
	s.ExpectEmptyPlan()
	allowed := []int{op.starts}
	if tainted {
		allowed = append(allowed, 2*op.starts)
	}
	if seen := s.See(); seen.Copies != 1 || !slices.Contains(allowed, seen.Starts-before.Starts) {
		t.Fatalf("%s should start %d instances of one app: the platform had %+v, and has %+v", op.name, op.starts, before, seen)
	}
}
