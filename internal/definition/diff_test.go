package definition_test

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"terraform-provider-appdeploy/internal/definition"
)

// keyed reads text, with "set" and "sequence" as lists keyed by name and protocol.
func keyed(t *testing.T, text string) definition.Object {
	t.Helper()
	root := object(t, text)
	for name, ordered := range map[string]bool{"set": false, "sequence": true} {
		if items, ok := root[name].(definition.List); ok {
			root[name] = definition.KeyedList{Keys: []string{"name", "protocol"}, Items: items, Ordered: ordered}
		}
	}
	return root
}

func TestDiffNamesEachDifferenceByPath(t *testing.T) {
	for name, test := range map[string]struct {
		from, to string
		want     []string
	}{
		"numbers by value":         {"a: [1, 1000]", "a: [1.0, 1e3]", nil},
		"a number is not its text": {"a: 1", `a: "1"`, []string{"changed a"}},
		"null is not absent":       {"a: null", "{}", []string{"removed a"}},
		"fields of a new mapping":  {"{}", "m: {a.b/c: 1, d: {}}", []string{`added m["a.b/c"]`, "added m.d"}},
		"plain lists by position":  {"{a: [1, 2], b: [1]}", "{a: [1, 3], b: [1, 2]}", []string{"changed a[1]", "changed b"}},
		"a reordered set":          {"set: [{name: a}, {name: b}]", "set: [{name: b}, {name: a}]", nil},
		"a reordered sequence":     {"sequence: [{name: a}, {name: b}]", "sequence: [{name: b}, {name: a}]", []string{"changed sequence"}},
		"an inserted item":         {"sequence: [{name: b}]", "sequence: [{name: a}, {name: b}]", []string{"added sequence[name=a]"}},
		"the last item goes":       {"set: [{name: a}]", "{}", []string{"removed set[name=a]"}},
		"repeated keys":            {"set: [{name: a, v: 1}, {name: a, v: 2}]", "set: [{name: a, v: 3}, {name: a, v: 2}]", []string{"changed set[0].v"}},
		"a second key field": {
			"set: [{name: dns, protocol: UDP, v: 1}, {name: dns, v: 1}]", "set: [{name: dns, v: 2}, {name: dns, protocol: UDP, v: 1}]",
			[]string{"changed set[name=dns].v"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			from, to := keyed(t, test.from), keyed(t, test.to)
			var got []string
			for _, difference := range definition.Diff(from, to) {
				got = append(got, fmt.Sprint(difference.Kind, " ", difference.Path))
				if value, _ := definition.Get(from, difference.Path); !definition.Equal(value, difference.From) {
					t.Errorf("%s leads to %v, not to %v", difference.Path, value, difference.From)
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
			if same := definition.Canonical(from) == definition.Canonical(to); same != (len(test.want) == 0) {
				t.Errorf("canonical texts are equal: %v", same)
			}
		})
	}
}

func TestCanonicalNumberKeepsTheValue(t *testing.T) {
	numbers := rapid.StringMatching(`-?(0|[1-9][01]{0,3})(\.[01]{1,3})?([eE][-+]?[0-4]{1,2})?`)
	rapid.Check(t, func(t *rapid.T) {
		a, b := numbers.Draw(t, "a"), numbers.Draw(t, "b")
		value := func(text string) *big.Rat {
			rat, _ := new(big.Rat).SetString(text)
			return rat
		}
		canonical := definition.CanonicalNumber(definition.Number(a))
		if value(a).Cmp(value(string(canonical))) != 0 || definition.CanonicalNumber(canonical) != canonical {
			t.Fatalf("%s became %s", a, canonical)
		}
		if equal := definition.Equal(definition.Number(a), definition.Number(b)); equal != (value(a).Cmp(value(b)) == 0) {
			t.Fatalf("Equal(%s, %s) = %v", a, b, equal)
		}
	})
}

func TestPrintedTextSurvivesTerraformsUnicodeForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("ae\n\t\"\\é\u0301\u0327\u212b\u009b😀"))).Draw(t, "text")
		back, err := definition.Unmarshal(norm.NFC.Bytes(definition.Marshal(text)))
		if err != nil || back != text {
			t.Fatalf("%q came back as %q (%v)", text, back, err)
		}
	})
}
