package fakeplatform

import (
	"context"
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
	objects     map[string]definition.Object
	submissions map[string]string
	log         []string
}

// New returns an empty platform.
func New(format Format) *Server {
	return &Server{Format: format, Name: "fake", objects: map[string]definition.Object{}, submissions: map[string]string{}}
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
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.objects[key][name]
}

// Edit changes a stored value, as someone else would. The field "down" makes the object fail.
func (s *Server) Edit(key, name string, value definition.Node) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.objects[key] == nil {
		s.objects[key] = definition.Object{"name": key, "count": definition.Int(1)}
	}
	s.objects[key][name] = value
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
	for _, object := range ref.Spec.Objects {
		stored := s.objects[object.Key]
		if stored == nil {
			continue
		}
		object.Normal = definition.CloneObject(stored)
		delete(object.Normal, "down")
		observation.Live.Objects = append(observation.Live.Objects, object)
		observation.Facts.Components = append(observation.Facts.Components, component(object.Key, stored))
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
	case stored["image"] == "crash" || stored["down"] == true:
		// Like many a real app, it prints its settings.
		output := string(definition.Marshal(stored))
		result.FailedStarts = 3
		result.Problems = []app.Problem{{
			Severity: app.Failing, Cause: app.CauseError, Summary: "exited with 1", Output: output,
			Failure: &app.Failure{Instance: key + "-0", Cause: app.CauseError, Containers: []app.Container{{Name: key, ExitCode: new(1), Message: output}}},
		}}
	case stored["image"] == "missing":
		result.Problems = []app.Problem{{Severity: app.Blocked, Cause: app.CauseArtifactUnavailable, Summary: "no such image"}}
	case stored["job"] == true:
		result.Phase, result.Ready = app.PhaseCompleted, int(count)
	default:
		result.Ready, result.Serving = int(count), int(count)
	}
	return result
}

// CheckVacant implements app.Client.
func (s *Server) CheckVacant(_ context.Context, ref app.Ref, keys []string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	taken := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return s.objects[key] == nil })
	if len(taken) > 0 {
		return &app.ExistsError{Keys: taken, ID: s.Format.ID(ref.Spec)}
	}
	return nil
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
		receipt.ID = s.store(key, action, write.Secrets.Fill(object.Normal))
		receipt.Written = append(receipt.Written, key)
	}
	return receipt, nil
}

func (s *Server) store(key string, action app.Action, object definition.Object) (assignedID string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.objects[key] = object
	s.log = append(s.log, action.String()+" "+key)
	if s.Format.Opaque {
		assignedID = fmt.Sprintf("job_%d", len(s.submissions)+1)
		s.submissions[assignedID] = key
	}
	return assignedID
}

// Delete implements app.Client.
func (s *Server) Delete(ctx context.Context, deletion app.Deletion) error {
	for _, key := range deletion.Keys {
		if err := s.fault(ctx, "delete "+key); err != nil {
			return err
		}
		s.mutex.Lock()
		delete(s.objects, key)
		s.log = append(s.log, strings.TrimSpace("delete "+key+" "+deletion.Reason))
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
	for key := range strings.SplitSeq(id, ",") {
		if s.objects[key] == nil {
			return app.Imported{}, fmt.Errorf("%s %w", key, app.ErrNotFound)
		}
		object := definition.CloneObject(s.objects[key])
		if object["password"] != nil {
			object["password"] = secrets.Placeholder(key)
		}
		objects = append(objects, object)
	}
	return app.Imported{ID: id, Definition: string(definition.Marshal(objects))}, nil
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
