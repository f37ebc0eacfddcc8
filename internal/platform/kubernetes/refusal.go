package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/rollout"
)

const maxCauses = 10

var (
	// echoedValue is a whole struct in a validation message, such as a Job's pod template with its env values.
	echoedValue = regexp.MustCompile(`(?s)^(Invalid value|Duplicate value): (?:[\w.*&\[\]]*[{\[].*[}\]]): `)
	// echoedCharacter is the part of a Secret that shows where its JSON is broken.
	echoedCharacter = regexp.MustCompile(`invalid character '.+?'`)
	// mapKey is how the server writes a key into a path, as in limits[cpu].
	mapKey = regexp.MustCompile(`\[([^\]="\\]*[^\]="\\\d][^\]="\\]*)\]`)
	// typedPatchFault is how server-side apply reports an unknown field or a wrong type, one to a line.
	typedPatchFault = regexp.MustCompile(`(?m)(?:\): |^\s+)(\.\S.*?): (field not declared in schema|expected .*?|duplicate entries for key .*?)(?:, got .*)?$`)
)

// isRefusal reports that the server has judged the object itself, and would do so again.
func isRefusal(err error) bool {
	return (kubeapi.IsBadInput(err) || isPolicyDenial(err)) && !serverSays(err, "does not support dry run")
}

func isPolicyDenial(err error) bool {
	return serverSays(err, "denied the request") || serverSays(err, "denied request") || serverSays(err, "violates PodSecurity")
}

// isInvalid reports a well-formed object that breaks a rule of its kind.
func isInvalid(err error) bool {
	status := kubeapi.StatusOf(err)
	return status != nil && status.Reason == metav1.StatusReasonInvalid
}

func lacksNamespace(err error) bool {
	return kubeapi.IsNotFound(err) && kubeapi.StatusOf(err).Details.Kind == kubeapi.Namespaces.Plural
}

func causesOf(err error) []metav1.StatusCause {
	if status := kubeapi.StatusOf(err); status != nil && status.Details != nil {
		return status.Details.Causes
	}
	return nil
}

// explainedError has been through explain.
type explainedError struct{ error }

func (e explainedError) Unwrap() error { return e.error }

// explain names the object, and places each of the server's objections in the user's text.
func explain(object app.Object, err error) error {
	_, exists := errors.AsType[*app.ExistsError](err)
	_, claimed := errors.AsType[*ClaimedError](err)
	_, explained := errors.AsType[explainedError](err)
	switch {
	case exists || claimed || explained:
		return err
	case lacksNamespace(err):
		return fmt.Errorf("writing %s: %w. Add the Namespace to the definition, or create it first", object.Key, err)
	case isUnknownKind(err):
		return object.Origin.Errorf(definition.Fields("apiVersion"), "%s: %v", object.Key, err)
	case !isRefusal(err):
		return fmt.Errorf("writing %s: %w", object.Key, err)
	}
	var faults []error
	for _, objection := range objectionsOf(err) {
		text := echoedValue.ReplaceAllString(objection.Message, "$1: ")
		text = echoedCharacter.ReplaceAllString(text, "invalid character")
		path, unparsed := definition.ParsePath(mapKey.ReplaceAllString(objection.Field, `["$1"]`))
		if unparsed != nil && objection.Field != "" {
			text = objection.Field + ": " + text
		}
		faults = append(faults, object.Origin.Errorf(path, "Kubernetes refuses %s: %s", object.Key, text))
	}
	return errors.Join(faults...)
}

// objectionsOf splits a refusal by field, where the server names any.
func objectionsOf(err error) []metav1.StatusCause {
	objections := slices.DeleteFunc(slices.Clone(causesOf(err)), func(cause metav1.StatusCause) bool { return cause.Message == "" })
	message := kubeapi.StatusOf(err).Message
	if len(objections) == 0 {
		for _, match := range typedPatchFault.FindAllStringSubmatch(message, maxCauses) {
			text := strings.Replace(match[2], "field not declared in schema", "unknown field", 1)
			objections = append(objections, metav1.StatusCause{Field: match[1][1:], Message: text})
		}
	}
	if len(objections) == 0 {
		return []metav1.StatusCause{{Message: message}}
	}
	return objections[:min(len(objections), maxCauses)]
}

const (
	// maxConflicts is far above what a busy controller's status writes cause.
	maxConflicts = 30
	// faultPatience covers an API server's restart.
	faultPatience = 30 * time.Second
	// webhookPatience covers the start of a webhook's pods, which the same apply may have made.
	webhookPatience = 2 * time.Minute
	// catchUpPatience covers the moment that controllers and caches need after a write.
	catchUpPatience = 10 * time.Second
)

// earlyError is a refusal that the server should take back once it has caught up with an earlier write.
type earlyError struct{ error }

func (e earlyError) Unwrap() error { return e.error }

// retry repeats a step while its failure may pass. The step must read before it writes again,
// since the server may have acted on a request whose answer was lost.
func retry(ctx context.Context, step func() error) error {
	var failingSince time.Time
	passing := func(err error) bool {
		failingSince = cmp.Or(failingSince, time.Now())
		patience := faultPatience
		_, early := errors.AsType[earlyError](err)
		if early {
			patience = catchUpPatience
		} else if serverSays(err, "failed calling webhook") {
			patience = webhookPatience
		}
		return ctx.Err() == nil && (early || kubeapi.IsTransient(err)) && time.Since(failingSince) < patience
	}
	conflicts := 0
	return rollout.Poll{What: "the API server", Eager: true, Passing: passing}.Until(ctx, func(time.Time) (bool, error) {
		err := step()
		for ; kubeapi.IsConflict(err) && conflicts < maxConflicts; conflicts++ {
			err = step()
		}
		return true, err
	})
}

// serverSays is for the refusals that the API server tells apart by their message alone.
func serverSays(err error, phrase string) bool {
	status := kubeapi.StatusOf(err)
	return status != nil && strings.Contains(status.Message, phrase)
}

// poll repeats a look until it reports that it is done. what completes "waiting for".
func poll(ctx context.Context, what string, look func() (done bool, err error)) error {
	return rollout.Poll{What: what, Eager: true, Passing: kubeapi.IsTransient}.Until(ctx, func(time.Time) (bool, error) { return look() })
}
