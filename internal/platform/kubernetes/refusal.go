package kubernetes

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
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
	if serverSays(err, "does not support dry run") {
		return false
	}
	return kubeapi.IsBadInput(err) || isPolicyDenial(err)
}

func isPolicyDenial(err error) bool {
	return serverSays(err, "denied the request") || serverSays(err, "denied request") || serverSays(err, "violates PodSecurity")
}

// isInvalid reports a well-formed object that breaks a rule of its kind.
func isInvalid(err error) bool {
	status := kubeapi.StatusOf(err)
	return status != nil && status.Reason == metav1.StatusReasonInvalid
}

// isTaken reports that all the server objects to is a port or an address in use.
func isTaken(err error) bool {
	causes := causesOf(err)
	return len(causes) > 0 && !slices.ContainsFunc(causes, func(cause metav1.StatusCause) bool {
		return !strings.Contains(cause.Message, "already allocated")
	})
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

// explain names the object, and places each of the server's objections in the user's text.
func explain(object app.Object, err error) error {
	_, exists := errors.AsType[*app.ExistsError](err)
	_, claimed := errors.AsType[*ClaimedError](err)
	switch {
	case exists || claimed:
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
