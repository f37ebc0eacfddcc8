package kubeapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"
)

// readAll reads ten at a time, as Terraform does.
func readAll(t *testing.T, client *Client, refs []Ref, freshness Freshness) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(10)
	for _, ref := range refs {
		group.Go(func() error {
			object, err := client.Read(t.Context(), ref, freshness)
			if err == nil && object.Ref != ref {
				return fmt.Errorf("asked for %s, got %s", ref, object.Ref)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestSnapshotCost(t *testing.T) {
	for _, tc := range []struct {
		name                    string
		namespaces, each, reads int
		forbidden               func(namespace string) bool
		maxRequests, maxListed  int
	}{
		{name: "a fleet in one namespace", namespaces: 1, each: 200, reads: 200, maxRequests: 4, maxListed: 200},
		{name: "a fleet with a namespace for each app", namespaces: 200, each: 1, reads: 200, maxRequests: 4, maxListed: 200},
		{name: "a fleet of several pages", namespaces: 1, each: 2000, reads: 2000, maxRequests: 25, maxListed: 2010},
		{name: "one app among many", namespaces: 1, each: 5000, reads: 1, maxRequests: 1},
		{name: "a few apps among many", namespaces: 1, each: 5000, reads: 8, maxRequests: 9, maxListed: probeSize},
		{
			name: "no right to list", namespaces: 1, each: 50, reads: 50, maxRequests: 51,
			forbidden: func(string) bool { return true },
		},
		{
			name: "a right to list in each namespace only", namespaces: 5, each: 50, reads: 250, maxRequests: 21, maxListed: 250,
			forbidden: func(namespace string) bool { return namespace == "" },
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			server := newStore(tc.namespaces, tc.each)
			if tc.forbidden != nil {
				server.forbidden = tc.forbidden
			}
			readAll(t, serve(t, server), server.refs[:tc.reads], Snapshot)
			if requests, listed := server.counts(); requests > tc.maxRequests || listed > tc.maxListed {
				t.Errorf("%d requests listed %d objects, want at most %d and %d", requests, listed, tc.maxRequests, tc.maxListed)
			}
		})
	}
}

func TestReadSeesOwnWrite(t *testing.T) {
	for _, freshness := range []Freshness{Snapshot, Poll, Direct, Guarded} {
		server := newStore(1, 20)
		client := serve(t, server)
		for round := range int64(3) {
			readAll(t, client, server.refs, freshness)
			readAll(t, client, server.refs, freshness)
			if _, err := client.Apply(t.Context(), server.refs[7], []byte("{}"), WriteOptions{}); err != nil {
				t.Fatal(err)
			}
			if listed, known := client.ReadBatch(t.Context(), server.refs, freshness)[server.refs[7]]; known && listed.Meta.Generation != round+1 {
				t.Fatalf("freshness %d: after write %d, a batch has %+v", freshness, round+1, listed)
			}
			for range 3 {
				object, err := client.Read(t.Context(), server.refs[7], freshness)
				if err != nil || object.Meta.Generation != round+1 {
					t.Fatalf("freshness %d: after write %d, read %+v, %v", freshness, round+1, object, err)
				}
			}
		}
	}
}

func TestListThatBeganBeforeAWriteDoesNotAnswerForIt(t *testing.T) {
	for _, freshness := range []Freshness{Snapshot, Poll, Guarded} {
		server := newStore(1, probeSize)
		listed, written := make(chan struct{}), make(chan struct{})
		holdFirstList := sync.OnceFunc(func() { close(listed); <-written })
		client := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer := httptest.NewRecorder()
			if server.ServeHTTP(answer, r); strings.HasSuffix(r.URL.Path, "/deployments") {
				holdFirstList()
			}
			reply(w, answer.Code, answer.Body.String())
		}))
		var others sync.WaitGroup
		others.Go(func() {
			for _, ref := range slices.Repeat(server.refs, 2) {
				_, _ = client.Read(t.Context(), ref, freshness)
			}
		})
		<-listed
		_, err := client.Apply(t.Context(), server.refs[7], []byte("{}"), WriteOptions{})
		close(written)
		others.Wait()
		if object, readErr := client.Read(t.Context(), server.refs[7], freshness); err != nil || readErr != nil || object.Meta.Generation != 1 {
			t.Errorf("freshness %d: read %+v, %v, %v", freshness, object, err, readErr)
		}
	}
}

func TestBatchCost(t *testing.T) {
	for _, tc := range []struct {
		name                           string
		size, wanted                   int
		forbidden                      bool
		wantKnown, requests, maxListed int
	}{
		{name: "a large app", size: 300, wanted: 300, wantKnown: 301, requests: 2, maxListed: 600},
		{name: "a small app", size: 300, wanted: 3},
		{name: "a crowded namespace is tried once", size: 5000, wanted: 9, wantKnown: 9, requests: 1, maxListed: 100},
		{name: "a refusal is asked for once", size: 300, wanted: 300, forbidden: true, requests: 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			server := newStore(1, tc.size)
			server.forbidden = func(string) bool { return tc.forbidden }
			client, refs := serve(t, server), append(slices.Clone(server.refs[:tc.wanted]), Deployments.Ref("ns0", "absent"))
			batch, known := client.ReadBatch(t.Context(), refs, Direct), 0
			for _, ref := range refs {
				if object, told := batch[ref]; told {
					if known++; (object == nil) != (ref.Name == "absent") {
						t.Errorf("%s is %+v", ref, object)
					}
				}
			}
			client.ReadBatch(t.Context(), refs, Direct)
			if requests, listed := server.counts(); known != tc.wantKnown || requests != tc.requests || listed > tc.maxListed {
				t.Errorf("two batches took %d requests, listed %d objects, and told of %d", requests, listed, known)
			}
		})
	}
}

func TestObjectNewerThanTheListIsFound(t *testing.T) {
	server := newStore(1, 20)
	client := serve(t, server)
	readAll(t, client, server.refs, Snapshot)
	late := Deployments.Ref("ns0", "late")
	if _, err := client.Read(t.Context(), late, Snapshot); !IsNotFound(err) {
		t.Fatalf("got %v, want not found", err)
	}
	server.mu.Lock()
	server.refs = append(server.refs, late)
	server.mu.Unlock()
	readAll(t, client, []Ref{late}, Snapshot)
}

func TestParallelWaitsSharePolls(t *testing.T) {
	server := newStore(1, 50)
	client := serve(t, server)
	for range 20 {
		readAll(t, client, server.refs, Poll)
	}
	if requests, _ := server.counts(); requests > 150 {
		t.Errorf("1000 polls took %d requests", requests)
	}
}

func TestSelectGivesTheSameFromASharedList(t *testing.T) {
	server := newStore(4, 20)
	client := serve(t, server)
	for _, ref := range server.refs {
		filter := Filter{Labels: labels.SelectorFromSet(labels.Set{"app": ref.Name})}
		objects, err := client.Select(t.Context(), Deployments, ref.Namespace, filter, Snapshot)
		if err != nil || len(objects) != 1 || objects[0].Ref != ref {
			t.Fatalf("%s: got %v, %v", ref, objects, err)
		}
		if decoded, err := objects[0].Unstructured(); err != nil || decoded.GetKind() != "Deployment" || decoded.GetAPIVersion() != "apps/v1" {
			t.Fatalf("a listed item lacks its type: %v, %v", decoded, err)
		}
	}
	if requests, _ := server.counts(); requests > 12 {
		t.Errorf("80 selections took %d requests", requests)
	}
}

func TestSecretsAreNeverListedInPassing(t *testing.T) {
	server := newStore(1, 20)
	var refs []Ref
	for _, ref := range server.refs {
		refs = append(refs, Secrets.Ref(ref.Namespace, ref.Name))
	}
	client := serve(t, server)
	readAll(t, client, refs, Snapshot)
	client.ReadBatch(t.Context(), refs, Direct)
	if _, listed := server.counts(); listed > 0 {
		t.Errorf("listed %d Secrets", listed)
	}
}
