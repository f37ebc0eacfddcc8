package fakeplatform

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/secrets"
)

// Server is the platform's state, and its app.Client.
type Server struct {
	Format Format
	Name   string
	// Fault, if set, is asked before each read or write, as "read" or "write web". It may fail it.
	Fault func(operation string) error

	mutex       sync.Mutex
	objects     map[string]*Stored
	submissions map[string]string
	log         []string
	clock       int
}

// Stored is an object on the server.
type Stored struct {
	Fields definition.Object
	// Created changes when the object is made again, and Started when its instances are replaced.
	Created, Started int
	// Owner is the token of the resource that last wrote it, and Secrets the places that it filled in.
	Owner   string
	Secrets secrets.Paths
}

// Objects returns a copy of all that is stored.
func (s *Server) Objects() map[string]Stored {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	objects := map[string]Stored{}
	for key, stored := range s.objects {
		copied := *stored
		copied.Fields = definition.CloneObject(stored.Fields)
		objects[key] = copied
	}
	return objects
}

// New returns an empty platform.
func New(format Format) *Server {
	return &Server{Format: format, Name: "fake", objects: map[string]*Stored{}, submissions: map[string]string{}}
}

// Writes returns what was written since the last call, such as "scale web".
func (s *Server) Writes() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	log := s.log
	s.log = nil
	return log
}

// Field returns a stored value.
func (s *Server) Field(key, name string) definition.Node {
	return s.Objects()[key].Fields[name]
}

// Edit changes a stored value, as someone else would. The field "down" makes the object fail until it restarts.
func (s *Server) Edit(key, name string, value definition.Node) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.clock++
	if s.objects[key] == nil {
		s.objects[key] = &Stored{Fields: definition.Object{"name": key, "count": definition.Int(1)}, Created: s.clock}
	}
	if name == "image" {
		s.objects[key].Started = s.clock
		delete(s.objects[key].Fields, "down")
	}
	s.objects[key].Fields[name] = value
}

// Remove deletes an object, as someone else would.
func (s *Server) Remove(key string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.objects, key)
}

func (s *Server) fault(ctx context.Context, operation string) error {
	if s.Fault != nil && ctx.Err() == nil {
		return s.Fault(operation)
	}
	return ctx.Err()
}

// Address implements app.Client.
func (s *Server) Address() string {
	return s.Name
}

// Observe implements app.Client.
func (s *Server) Observe(ctx context.Context, ref app.Ref, _ app.Query) (app.Observation, error) {
	if err := s.fault(ctx, "read"); err != nil {
		return app.Observation{}, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	observation := app.Observation{Live: &app.Spec{KeyedPaths: true}, Endpoints: map[string]app.Endpoint{}}
	var seen []Stored
	observation.Facts.Known = secrets.Know(func(known *secrets.Known) {
		for _, stored := range seen {
			known.Definition(stored.Fields)
			known.MarkedIn(stored.Fields, stored.Secrets)
		}
	})
	for _, object := range ref.Spec.Objects {
		stored := s.objects[object.Key]
		if stored == nil {
			observation.Facts.Components = append(observation.Facts.Components, app.Component{Key: object.Key, Phase: app.PhaseMissing})
			continue
		}
		object.Normal = definition.CloneObject(stored.Fields)
		observation.Marked = observation.Marked || len(stored.Secrets) > 0
		delete(object.Normal, "down")
		seen = append(seen, *stored)
		if rivalled(ref, object.Key, stored) {
			observation.TakenOver = append(observation.TakenOver, object.Key)
		}
		observation.Live.Objects = append(observation.Live.Objects, object)
		observation.Facts.Components = append(observation.Facts.Components, component(object.Key, stored.Fields))
		observation.Endpoints[object.Key] = app.Endpoint{Host: object.Key + ".test", Ports: []int{80}}
	}
	observation.Gone = len(observation.Live.Objects) == 0
	if s.Format.Opaque {
		observation.Live, observation.Gone = nil, observation.Gone || s.submissions[ref.ID] == ""
	}
	return observation, nil
}

func component(key string, stored definition.Object) app.Component {
	count, _ := definition.AsInt(stored["count"])
	result := app.Component{Key: key, Expected: new(int(count))}
	switch {
	case hasImage(stored, "crash") || stored["down"] == true:
		// Like many a real app, it prints its settings.
		output := string(definition.Marshal(stored))
		result.FailedStarts = 3
		if stored["job"] == true {
			result.Phase = app.PhaseFailed
		}
		result.Problems = []app.Problem{{
			Severity: app.Failing, Cause: app.CauseError, Summary: "exited with 1", Output: secrets.LogLines(output),
			Failure: &app.Failure{Instance: key + "-0", Cause: app.CauseError, Containers: []app.Container{{Name: key, ExitCode: new(1), Message: secrets.AppWords(output)}}},
		}}
	case hasImage(stored, "missing"):
		result.Problems = []app.Problem{{Severity: app.Blocked, Cause: app.CauseArtifactUnavailable, Summary: "no such image"}}
	case stored["job"] == true:
		result.Phase, result.Ready = app.PhaseCompleted, int(count)
	default:
		result.Ready, result.Serving = int(count), int(count)
	}
	return result
}

func hasImage(object definition.Object, prefix string) bool {
	return strings.HasPrefix(definition.At[string](object, "image"), prefix)
}

// Apply implements app.Client.
func (s *Server) Apply(ctx context.Context, write app.Write) (app.Receipt, error) {
	var receipt app.Receipt
	for _, key := range write.Keys {
		action := write.Change.Objects[key]
		if action == app.ActionNone {
			continue
		}
		if err := s.fault(ctx, "write "+key); err != nil {
			return receipt, err
		}
		object, _ := write.Comparison.To.Find(key)
		id, err := s.store(write, object)
		if err != nil {
			return receipt, err
		}
		receipt.ID, receipt.Written = id, append(receipt.Written, key)
	}
	return receipt, nil
}

func (s *Server) store(write app.Write, object app.Object) (assignedID string, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key, action, old := object.Key, write.Change.Objects[object.Key], s.objects[object.Key]
	s.clock++
	stored := &Stored{write.Secrets.Fill(object.Normal), s.clock, s.clock, write.Ref.Owner, secrets.PathsOf(object.Normal)}
	switch {
	case hasImage(stored.Fields, "refused"):
		return "", fmt.Errorf("the server refuses %s", definition.Marshal(stored.Fields))
	case rivalled(write.Ref, key, old):
		return "", fmt.Errorf("%s is now managed by another resource. %s", key, app.TakeBackAdvice)
	case old == nil || action == app.ActionRecreate || shrinks(old.Fields, stored.Fields):
	case action >= app.ActionRestart || !definition.Equal(old.Fields["image"], stored.Fields["image"]):
		stored.Created = old.Created
	default:
		// The instances stay, with the secrets that they have and any outage.
		stored.Created, stored.Started = old.Created, old.Started
		for _, path := range append(slices.Clone(stored.Secrets), definition.Fields("down")) {
			if value, exists := definition.Get(old.Fields, path); exists {
				definition.Set(stored.Fields, path, value)
			}
		}
	}
	s.objects[key] = stored
	s.log = append(s.log, action.String()+" "+key)
	if s.Format.Opaque {
		stored.Owner = "" // A YARN job has no mark.
		assignedID = fmt.Sprintf("job_%d", len(s.submissions)+1)
		s.submissions[assignedID] = key
	}
	return assignedID, nil
}

// Delete implements app.Client.
func (s *Server) Delete(ctx context.Context, deletion app.Deletion) error {
	for _, key := range deletion.Keys {
		if err := s.fault(ctx, "delete "+key); err != nil {
			return err
		}
		s.mutex.Lock()
		if !rivalled(deletion.Ref, key, s.objects[key]) {
			delete(s.objects, key)
			s.log = append(s.log, strings.TrimSpace("delete "+key+" "+deletion.Reason))
		}
		s.mutex.Unlock()
	}
	return nil
}

// Import implements app.Client.
func (s *Server) Import(_ context.Context, id string) (app.Imported, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if key := s.submissions[id]; key != "" {
		return app.Imported{ID: id, Definition: string(definition.Marshal(definition.Object{"name": key})), Unreadable: true}, nil
	}
	var objects definition.List
	adopted := map[string]string{}
	for key := range strings.SplitSeq(id, ",") {
		if s.objects[key] == nil {
			return app.Imported{}, fmt.Errorf("%s %w", key, app.ErrNotFound)
		}
		adopted[key] = s.objects[key].Owner
		object := s.objects[key].Secrets.Hide(definition.CloneObject(s.objects[key].Fields), key)
		delete(object, "down")
		if object["password"] != nil {
			object["password"] = secrets.Placeholder(key)
		}
		objects = append(objects, object)
	}
	remembered, err := json.Marshal(memo{Adopted: adopted})
	return app.Imported{ID: id, Definition: string(definition.Marshal(objects)), Memo: remembered}, err
}

// Find implements app.Finder.
func (s *Server) Find(context.Context, app.Filter) ([]app.Found, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var found []app.Found
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		found = append(found, app.Found{ID: key, Name: key})
	}
	return found, nil
}
