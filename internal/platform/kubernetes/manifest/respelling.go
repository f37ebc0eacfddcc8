package manifest

import (
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/definition"
)

// An operator that updates a custom object, if only to add its finalizer, writes all of it again
// through its Go types. They drop empty values, and have their own spelling of amounts and durations.

// isOperator reports a program that updates objects, as opposed to a person's tool.
func (m manager) isOperator() bool {
	return m.operation == "Update" && m.subresource == "" && m.name != FieldManager && !m.isControlPlane() && !m.isKubectl()
}

func (m manager) isKubectl() bool {
	return strings.HasPrefix(m.name, "kubectl") || m.name == "before-first-apply"
}

// respelled reports whether the current live value is an operator's spelling of what was written.
func (m *masker) respelled(live, written definition.Node) bool {
	spelling, isText := live.(string)
	if !isText || live == written || !isScalar(written) {
		return false
	}
	text, _ := definition.ScalarText(written)
	quantity, isQuantity := parseQuantity(written)
	duration, notDuration := time.ParseDuration(text)
	return (isQuantity && quantity.String() == spelling || notDuration == nil && duration.String() == spelling) && m.operated()
}

// omitted reports whether a written value that the live object lacks is one that an operator would drop.
func (m *masker) omitted(written definition.Node) bool {
	return isZero(written, formOpaque) && m.operated()
}

func (m *masker) operated() bool {
	return m.custom && slices.ContainsFunc(m.managers, manager.isOperator)
}
