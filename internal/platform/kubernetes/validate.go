package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"maps"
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
	// remarks are warnings, and summary is the heading that they go under.
	summary string
	remarks []string
}

// Validate has the server judge each changed object in a dry run.
func (c *Client) Validate(ctx context.Context, write app.Write) (warnings []app.Warning, err error) {
	r := c.newRelease(write)
	if r.leaveToWrite() {
		return nil, nil
	}
	verdicts, err := mapParallel(ctx, r.changedObjects(), func(ctx context.Context, object app.Object) (verdict, error) {
		return r.judge(ctx, object), ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	remarks := map[string][]string{}
	for _, result := range verdicts {
		if err = errors.Join(err, result.refusal); len(result.remarks) > 0 {
			remarks[result.summary] = append(remarks[result.summary], result.remarks...)
		}
	}
	for _, summary := range slices.Sorted(maps.Keys(remarks)) {
		warnings = append(warnings, app.Warning{Summary: summary, Detail: strings.Join(remarks[summary], "\n")})
	}
	return warnings, err
}

func (r *release) judge(ctx context.Context, object app.Object) verdict {
	if r.changesSchemaOf(object) {
		return verdict{} // The server has yet to see the schema that counts.
	}
	warnings, err := r.dryRunWrite(ctx, object)
	// The plan of a create cannot tell a namesake from the app that it replaces.
	if err == nil && !r.Create && r.adds(object) {
		if result, exists := r.judgeNamesake(ctx, object); exists {
			return result
		}
	}
	_, unbinds := errors.AsType[bindingError](err)
	switch {
	case err == nil:
		return verdict{summary: serverWarns, remarks: remarksOn(object, warnings)}
	case isInvalid(err) && len(r.Secrets.Lacking(secrets.NamesIn(object.Source))) > 0:
		return verdict{} // It may be the placeholder that is invalid.
	case isRefusal(err) || isUnservable(object, err) || unbinds:
		return verdict{refusal: explain(object, err)}
	case kubeapi.IsNotFound(err) || serverSays(err, "error looking up service account"):
		return verdict{} // This run may yet create what the object refers to.
	}
	return verdict{summary: "Kubernetes could not check the whole definition before the apply", remarks: []string{explain(object, err).Error()}}
}

const serverWarns = "Kubernetes warns about the definition"

func remarksOn(object app.Object, warnings []string) (remarks []string) {
	for _, warning := range warnings {
		remarks = append(remarks, object.Key+": "+warning)
	}
	return remarks
}

// judgeNamesake warns of an added object that exists, if the apply will refuse it or do more than the planned update.
// The cost cannot go into last_change: it comes from a live read, and Terraform demands the same plan again at apply.
func (r *release) judgeNamesake(ctx context.Context, object app.Object) (result verdict, warns bool) {
	seen, err := r.lookUp(ctx, object, kubeapi.Snapshot)
	switch {
	case err != nil || seen.live == nil || seen.live.terminating() || isNamespace(object):
		return result, false
	case r.us.isBarredFrom(seen):
		return result, false // The plan warns of this on every platform.
	}
	const why = "%s is not in state, but a killed apply or a keep policy has left it on the cluster. Bringing it to the definition means: "
	result.summary = "An added object exists, and costs more than an update"
	action, diffs := r.leftoverCost(readMemo(r.Ref.Memo), object, seen.live)
	if action > app.ActionUpdate {
		result.remarks = []string{fmt.Sprintf(why+"%s", object.Key, action)}
	}
	if slices.ContainsFunc(diffs, func(diff definition.Difference) bool { return manifest.IsContent(diff.Path) }) {
		for _, reader := range r.readersOf(object) {
			result.remarks = append(result.remarks, fmt.Sprintf(why+"restart of %s", object.Key, reader.Key))
		}
	}
	return result, len(result.remarks) > 0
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
	case live == nil || r.Change.Objects[object.Key] == app.ActionRecreate:
		return r.dryRunCreate(ctx, ref, r.creationBody(object, live))
	}
	if err := checkBinding(object, live); err != nil {
		return nil, err
	}
	body := r.updateBody(object, live, r.Comparison.Diffs[object.Key])
	answer, err := r.api.Apply(ctx, ref, definition.Marshal(body), dryRun)
	if err == nil {
		return answer.Warnings, nil
	}
	if _, needed := manifest.Takeover(live.tree, body, r.Comparison.Diffs[object.Key]); needed && isInvalid(err) {
		// A dry run cannot take fields over first, so it trips on what the apply will remove.
		return nil, r.trySuccessor(ctx, ref, r.creationBody(object, live), nil)
	}
	return nil, err
}

func (r *release) dryRunCreate(ctx context.Context, ref kubeapi.Ref, body definition.Object) (warnings []string, err error) {
	answer, err := r.api.Apply(ctx, ref, guarded(body, neverStored), dryRun)
	switch {
	case err == nil:
		if r.Create {
			r.vacancies.free.Store(ref.String(), true)
		}
		return answer.Warnings, nil
	case kubeapi.IsConflict(err) || isInvalid(err):
		// The fields are known and well typed. A namesake may stand in the way of the rest.
		return nil, r.trySuccessor(ctx, ref, body, nil)
	case lacksNamespace(err):
		// The server checks fields and types before it looks for the namespace, and the rest after.
		ref.Namespace = metav1.NamespaceDefault
		definition.Set(body, definition.Fields("metadata", "namespace"), ref.Namespace)
		if err := r.trySuccessor(ctx, ref, body, nil); isInvalid(err) && !isPolicyDenial(err) {
			return nil, err
		}
		return nil, nil
	}
	return nil, err
}

// isUnservable reports a kind that no CRD could supply: their groups hold a dot, and are not Kubernetes' own.
func isUnservable(object app.Object, err error) bool {
	key := keyOf(object)
	return isUnknownKind(err) && (!strings.Contains(key.Group, ".") || key.GroupKind() == key.Kind)
}
