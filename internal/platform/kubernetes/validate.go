package kubernetes

import (
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

var dryRun = kubeapi.WriteOptions{Manager: manifest.FieldManager, Force: true, DryRun: true}

// verdict is what the server made of one object.
type verdict struct {
	refusal error
	// doubt says why the object could not be checked.
	doubt error
	// occupied is true if the object is new to the definition, and someone else's has its name.
	occupied bool
	warnings []string
}

// Validate has the server judge each changed object in a dry run.
func (c *Client) Validate(ctx context.Context, write app.Write) ([]app.Warning, error) {
	r := c.newRelease(write)
	objects := r.changedObjects()
	verdicts, err := mapParallel(ctx, objects, func(ctx context.Context, object app.Object) (verdict, error) {
		return r.judge(ctx, object), ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	var refusals []error
	var doubts, occupied, remarks []string
	for i, result := range verdicts {
		if result.refusal != nil {
			refusals = append(refusals, explain(objects[i], result.refusal))
		}
		if result.doubt != nil {
			doubts = append(doubts, explain(objects[i], result.doubt).Error())
		}
		if result.occupied {
			occupied = append(occupied, objects[i].Key+" exists and is not this resource's. The apply refuses it unless it has been deleted by then.")
		}
		for _, warning := range result.warnings {
			remarks = append(remarks, objects[i].Key+": "+warning)
		}
	}
	return slices.Concat(
		warningOf("Kubernetes could not check the whole definition before the apply", doubts),
		warningOf("The definition adds an object that already exists", occupied),
		warningOf("Kubernetes warns about the definition", remarks),
	), errors.Join(refusals...)
}

func warningOf(summary string, lines []string) []app.Warning {
	if len(lines) == 0 {
		return nil
	}
	return []app.Warning{{Summary: summary, Detail: strings.Join(lines, "\n")}}
}

func (r *release) judge(ctx context.Context, object app.Object) verdict {
	if crd, defined := definitionFor(object, r.Comparison.To.Objects); defined && r.changes(crd) {
		return verdict{} // The server has yet to see the schema that counts.
	}
	warnings, err := r.dryRunWrite(ctx, object)
	switch {
	case err == nil:
		return verdict{warnings: warnings, occupied: r.isOccupied(ctx, object)}
	case isUnservable(object, err):
		return verdict{refusal: err}
	case isInvalid(err) && len(r.Secrets.Lacking(secrets.NamesIn(object.Source))) > 0:
		return verdict{} // It may be the placeholder that is invalid.
	case isRefusal(err):
		return verdict{refusal: err}
	case kubeapi.IsNotFound(err) || serverSays(err, "error looking up service account"):
		return verdict{} // This run may yet create what the object refers to.
	default:
		return verdict{doubt: err}
	}
}

// isOccupied is not asked of a create, whose plan cannot tell a namesake from the app that it replaces.
func (r *release) isOccupied(ctx context.Context, object app.Object) bool {
	if r.Create || !r.adds(object) {
		return false
	}
	seen, err := r.lookUp(ctx, object, kubeapi.Snapshot)
	return err == nil && r.us.isBarredFrom(seen)
}

// dryRunWrite sends, as a dry run, the nearest thing to the write that the apply will make.
func (r *release) dryRunWrite(ctx context.Context, object app.Object) (warnings []string, err error) {
	ref, err := r.locate(ctx, object)
	if err != nil {
		return nil, err
	}
	if r.adds(object) && !isNamespace(object) {
		return r.dryRunCreate(ctx, ref, r.creationBody(object, nil))
	}
	live, err := r.read(ctx, ref, kubeapi.Snapshot)
	switch {
	case err != nil || r.us.borrows(object, live):
		return nil, err
	case r.us.takenByOther(object.Key, live):
		// The refresh has warned, and the apply refuses. An error here would also stop a destroy, which plans first.
		return nil, nil
	case live == nil || r.recreates(object):
		return r.dryRunCreate(ctx, ref, r.creationBody(object, live))
	}
	body := r.updateBody(object, live, r.Comparison.Diffs[object.Key])
	answer, err := r.api.Apply(ctx, ref, definition.Marshal(body), dryRun)
	if err == nil {
		return answer.Warnings, nil
	}
	if _, needed := manifest.Takeover(live.tree, body, r.Comparison.Diffs[object.Key]); needed && isInvalid(err) {
		// A dry run cannot take fields over first, so it trips on what the apply will remove.
		return nil, r.trySuccessor(ctx, ref, r.creationBody(object, live))
	}
	return nil, err
}

func (r *release) dryRunCreate(ctx context.Context, ref kubeapi.Ref, body definition.Object) (warnings []string, err error) {
	answer, err := r.api.Apply(ctx, ref, guarded(body, neverStored), dryRun)
	switch {
	case err == nil:
		return answer.Warnings, nil
	case kubeapi.IsConflict(err) || isInvalid(err):
		// The fields are known and well typed. A namesake may stand in the way of the rest.
		return nil, r.trySuccessor(ctx, ref, body)
	case lacksNamespace(err):
		// The server checks fields and types before it looks for the namespace, and the rest after.
		ref.Namespace = metav1.NamespaceDefault
		definition.Set(body, definition.Fields("metadata", "namespace"), ref.Namespace)
		if err := r.trySuccessor(ctx, ref, body); isInvalid(err) && !isPolicyDenial(err) {
			return nil, err
		}
		return nil, nil
	}
	return nil, err
}

// trySuccessor checks an object as a new one, although a namesake may exist: a plain create
// validates before it looks for one. The namesake still holds its quota, ports and address.
func (c *Client) trySuccessor(ctx context.Context, ref kubeapi.Ref, body definition.Object) error {
	_, err := c.api.Create(ctx, ref, definition.Marshal(body), dryRun)
	if kubeapi.IsConflict(err) || serverSays(err, "exceeded quota") || isTaken(err) {
		return nil
	}
	return err
}

// isUnservable reports a kind that no CRD could supply: their groups hold a dot, and are not Kubernetes' own.
func isUnservable(object app.Object, err error) bool {
	key := keyOf(object)
	return isUnknownKind(err) && (!strings.Contains(key.Group, ".") || key.GroupKind() == key.Kind)
}
