package kubeapi

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"
)

func versionJSON(name, uid string, version int) string {
	return fmt.Sprintf(`{"metadata":{"name":%q,"namespace":"shop","uid":%q,"resourceVersion":"%d","generation":%[3]d}}`, name, uid, version)
}

func answerAt(t *testing.T, name string, version int) *Object {
	t.Helper()
	object, err := NewObject(Deployments, []byte(versionJSON(name, name, version)))
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func event(kind, object string) string { return fmt.Sprintf(`{"type":%q,"object":%s}`, kind, object) }

func from(generation int64) func(*Object) bool {
	return func(object *Object) bool { return object.Meta.Generation >= generation }
}

func TestAwaitSharesOneWatch(t *testing.T) {
	var watches, gets atomic.Int32
	client := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("watch") == "" {
			gets.Add(1)
			reply(w, http.StatusOK, versionJSON("early", "early", 9))
			return
		}
		if watches.Add(1); r.FormValue("resourceVersion") != "10" {
			t.Errorf("the watch is %s", r.URL)
		}
		reply(w, http.StatusOK, event("MODIFIED", versionJSON("web", "web", 11))+event("MODIFIED", versionJSON("web", "web", 12))+
			event("DELETED", versionJSON("old", "old", 14))+event("ADDED", versionJSON("old", "namesake", 15)))
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(func() { client.watches.end(client.watches.open[Deployments.Ref("shop", "")], 0) })
	// This waiter keeps the watch from going idle, however slow the machine.
	client.joinWatch(t.Context(), answerAt(t, "web", 10))

	if latest, ok := client.Await(t.Context(), answerAt(t, "web", 10), from(12)); !ok || latest.Meta.Generation != 12 {
		t.Errorf("a changed object gives %+v, %v", latest, ok)
	}
	if latest, ok := client.Await(t.Context(), answerAt(t, "old", 13), from(15)); !ok || latest != nil {
		t.Errorf("a deleted object with a namesake gives %+v, %v", latest, ok)
	}
	if latest, ok := client.Await(t.Context(), answerAt(t, "early", 8), from(9)); !ok || latest.Meta.Generation != 9 {
		t.Errorf("an object that changed before the watch began gives %+v, %v", latest, ok)
	}
	if watches.Load() != 1 || gets.Load() != 1 {
		t.Errorf("%d watches and %d reads", watches.Load(), gets.Load())
	}
}

func TestBrokenWatchLeavesItToPolls(t *testing.T) {
	for name, answer := range map[string]struct {
		code int
		body string
	}{
		"refused":         {http.StatusForbidden, failure(403, "Forbidden", "", "cannot watch")},
		"too old":         {http.StatusOK, event("ERROR", failure(410, "Expired", "", "too old"))},
		"a login page":    {http.StatusOK, "<html>"},
		"someone's JSON":  {http.StatusOK, `{"ok":true}`},
		"cut in an event": {http.StatusOK, event("DELETED", versionJSON("web", "web", 11))[:60]},
		"silent":          {},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, giveUp := context.WithCancel(t.Context())
			defer giveUp()
			var requests atomic.Int32
			client := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1); answer.code != 0 {
					reply(w, answer.code, answer.body)
					return
				}
				giveUp()
				<-r.Context().Done()
			}))
			again, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			for _, ctx := range []context.Context{ctx, again} {
				if latest, ok := client.Await(ctx, answerAt(t, "web", 10), from(11)); ok {
					t.Errorf("got %+v", latest)
				}
			}
			if requests.Load() != 1 {
				t.Errorf("%d requests", requests.Load())
			}
		})
	}
}
