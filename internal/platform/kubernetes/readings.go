package kubernetes

import (
	"context"
	"slices"
	"sync"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

const (
	// answerLifetime is how long the answer to a write may stand in for the first look of a wait.
	answerLifetime = time.Second
	// watchPatience is how long a controller gets to react to a write before polls take over.
	watchPatience = 2 * time.Second
)

// reading is an object as a write or a wait has seen it.
type reading struct {
	object *kubeapi.Object
	// at is when a write was answered, or the Query.Since of the wait's look.
	at       time.Time
	isAnswer bool
	// lastWrite is the API client's LastWrite of the object then. Any later write voids the reading.
	lastWrite int
}

// readings spares an apply from reading again what it has just been told. It holds a reading by key.
type readings struct{ byKey sync.Map }

func (c *Client) noteReading(key string, object *kubeapi.Object, at time.Time, isAnswer bool) {
	c.readings.byKey.Store(key, reading{object: object, at: at, isAnswer: isAnswer, lastWrite: c.api.LastWrite(object.Ref)})
}

func (c *Client) readingOf(key string) (reading, bool) {
	stored, _ := c.readings.byKey.Load(key)
	found, known := stored.(reading)
	return found, known && found.lastWrite == c.api.LastWrite(found.object.Ref)
}

// lookUpFor reads objects for a query. A wait's first look goes by the answers to the writes before it, and the
// look that follows a wait goes by the wait's last.
func (c *Client) lookUpFor(ctx context.Context, ref app.Ref, query app.Query) ([]lookup, error) {
	objects := ref.Spec.Objects
	if query.Since.IsZero() && !query.Waiting {
		return c.lookUpAll(ctx, objects, kubeapi.Snapshot)
	}
	if query.Waiting {
		c.takeAnswers(ctx, objects, query.Since)
		objects = slices.DeleteFunc(slices.Clone(objects), isInert)
	}
	lookups := make([]lookup, len(objects))
	var unread []app.Object
	for i, object := range objects {
		known, ok := c.readingOf(object.Key)
		if !ok || known.isAnswer || !known.at.Equal(query.Since) {
			unread = append(unread, object)
			continue
		}
		live, err := parseLive(known.object)
		if err != nil {
			return nil, err
		}
		lookups[i] = lookup{declared: object, ref: live.Ref, live: live}
	}
	read, err := c.lookUpAll(ctx, unread, kubeapi.FreshnessFor(query))
	if err != nil {
		return nil, err
	}
	for i := range lookups {
		if lookups[i].live != nil {
			continue
		}
		if lookups[i], read = read[0], read[1:]; query.Waiting && lookups[i].live != nil && !isNamespace(objects[i]) {
			c.noteReading(objects[i].Key, lookups[i].live.Object, query.Since, false)
		}
	}
	return lookups, nil
}

// takeAnswers turns the recent answers to writes into readings for the look at since. A workload's is of no use
// until its controller has seen the write, so that is awaited here, where a poll would come too early and then too late.
func (c *Client) takeAnswers(ctx context.Context, objects []app.Object, since time.Time) {
	answers := map[string]*kubeapi.Object{}
	for _, object := range objects {
		if known, ok := c.readingOf(object.Key); ok && known.isAnswer && time.Since(known.at) < answerLifetime {
			answers[object.Key] = known.object
		}
	}
	ctx, cancel := context.WithTimeout(ctx, watchPatience)
	defer cancel()
	for _, object := range objects {
		latest := answers[object.Key]
		if latest != nil && reportsGeneration(object) && !hasObserved(latest, latest.Meta.Generation) {
			written := latest.Meta.Generation
			latest, _ = c.api.Await(ctx, latest, func(live *kubeapi.Object) bool { return hasObserved(live, written) })
		}
		if latest != nil {
			c.noteReading(object.Key, latest, since, false)
		}
	}
}

// reportsGeneration is true of the kinds whose controller always writes status.observedGeneration.
func reportsGeneration(object app.Object) bool {
	return rollsOut(object) || kindOf(object) == "ReplicaSet" || kindOf(object) == "ReplicationController"
}

func hasObserved(object *kubeapi.Object, generation int64) bool {
	type observed struct {
		Status struct {
			ObservedGeneration int64 `json:"observedGeneration"`
		} `json:"status"`
	}
	decoded, err := kubeapi.Decode[observed](object)
	return err == nil && decoded.Status.ObservedGeneration >= generation
}
