package main

import (
	"os"
	"strings"
	"testing"
	"time"
)

// A whole run takes a quarter of an hour, and only then are its tables written.
func TestTheGuideTakesTheTables(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile("../../../docs/guides/performance.md")
	if err != nil {
		t.Fatal(err)
	}
	taking := func(role role, name string, requests int, milliseconds ...int) entry {
		e := entry{role: role, name: name}
		for _, took := range milliseconds {
			e.samples = append(e.samples, sample{took: time.Duration(took) * time.Millisecond, providerCPU: 500 * time.Millisecond, requests: requests, memory: 100 << 20})
		}
		return e
	}
	made := tables([]result{{title: "Some work", entries: []entry{
		taking(ours, "appdeploy", 1200, 3000, 1000, 2000), taking(floor, "floor", 0, 1500), taking(tenth, "a tenth", 120, 400), taking(peer, "other", 7, 9000),
	}}})
	written, err := withTables(string(guide), made)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"| Some work | appdeploy | 2.00 s | 1.00–3.00 (3) | 1.00× | 0.50 s | 1,200 | 100 MiB |\n",
		"|  | other | 9.00 s | (1) | 4.5× | 0.50 s | 7 | 100 MiB |\n\n<!-- end -->",
		"| Some work | 2.00 s (3) | 1.50 s | 0.50 s | 1,200 | 100 MiB | 5.0× | 1.00× | 10.0× |\n\n<!-- end -->",
	} {
		if !strings.Contains(written, want) {
			t.Errorf("no %q in:\n%s", want, written)
		}
	}
	if again, _ := withTables(written, made); again != written {
		t.Errorf("a second run adds to the tables:\n%s", again)
	}
	if _, err := withTables("no markers", made); err == nil {
		t.Error("a guide without markers took the tables")
	}
}
