package manifest

import (
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"terraform-provider-appdeploy/internal/definition"
)

// quantitySyntax bounds digits and exponents, which the library would take minutes to expand.
var quantitySyntax = regexp.MustCompile(`^[+-]?(\d{1,40}(\.\d{0,40})?|\.\d{1,40})([numkMGTPE]|[KMGTPE]i|[eE][+-]?\d{1,2})?$`)

func parseQuantity(node definition.Node) (resource.Quantity, bool) {
	text, _ := definition.ScalarText(node)
	text = strings.TrimSpace(text)
	if !quantitySyntax.MatchString(text) {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}

// nearestFloat rounds a number as the server does where it keeps a float64.
func nearestFloat(node definition.Node) definition.Node {
	number, _ := node.(definition.Number)
	value, err := number.Float64()
	if err != nil {
		return node
	}
	return definition.CanonicalNumber(definition.Number(strconv.FormatFloat(value, 'e', -1, 64)))
}

// canonicalQuantity gives equal quantities one text. The server's own canonical
// form does not: it keeps 1Gi and 1073741824 apart.
func canonicalQuantity(node definition.Node, valueForm form) definition.Node {
	quantity, ok := parseQuantity(node)
	if !ok {
		return node
	}
	if valueForm == formResourceAmount {
		quantity.RoundUp(resource.Milli)
	}
	var shortest string
	for _, format := range []resource.Format{resource.BinarySI, resource.DecimalSI, resource.DecimalExponent} {
		if shortest != "" && format == resource.DecimalExponent {
			break
		}
		formatted := resource.Quantity{Format: format}
		formatted.Add(quantity)
		formatted.Format = format
		text := formatted.String()
		// Beyond its largest suffix, a format prints another amount.
		if back, err := resource.ParseQuantity(text); err == nil && back.Cmp(quantity) == 0 && (shortest == "" || len(text) < len(shortest)) {
			shortest = text
		}
	}
	if shortest == "" {
		return node
	}
	return shortest
}
