package manifest

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The types below describe kinds that k8s.io/api lacks, and whose own modules
// bring a whole API server with them. They are only ever read by reflection, and
// name just the fields that have a default, or a zero that the server omits: the others are
// compared as written.

// asWritten marks a field that has no schema.
type asWritten struct{}

type customResource struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
}

type customResourceDefinition struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     crdSpec           `json:"spec"`
}

type crdSpec struct {
	Group                 string         `json:"group"`
	Names                 crdNames       `json:"names"`
	Scope                 string         `json:"scope"`
	Versions              []crdVersion   `json:"versions"`
	Conversion            *crdConversion `json:"conversion"`
	PreserveUnknownFields bool           `json:"preserveUnknownFields"`
}

type crdNames struct {
	Plural     string   `json:"plural"`
	Singular   string   `json:"singular"`
	Kind       string   `json:"kind"`
	ListKind   string   `json:"listKind"`
	ShortNames []string `json:"shortNames"`
	Categories []string `json:"categories"`
}

type crdVersion struct {
	Name       string `json:"name"`
	Served     *bool  `json:"served"`
	Storage    *bool  `json:"storage"`
	Deprecated bool   `json:"deprecated"`
	Schema     *struct {
		OpenAPIV3Schema *jsonSchema `json:"openAPIV3Schema"`
	} `json:"schema"`
	Subresources             *asWritten  `json:"subresources"`
	SelectableFields         []asWritten `json:"selectableFields"`
	AdditionalPrinterColumns []struct {
		Name        string `json:"name"`
		Type        string `json:"type"`
		JSONPath    string `json:"jsonPath"`
		Format      string `json:"format"`
		Description string `json:"description"`
		Priority    int32  `json:"priority"`
	} `json:"additionalPrinterColumns"`
}

type jsonSchema struct {
	Type             string                `json:"type"`
	Format           string                `json:"format"`
	Title            string                `json:"title"`
	Description      string                `json:"description"`
	Pattern          string                `json:"pattern"`
	Nullable         bool                  `json:"nullable"`
	UniqueItems      bool                  `json:"uniqueItems"`
	ExclusiveMinimum bool                  `json:"exclusiveMinimum"`
	ExclusiveMaximum bool                  `json:"exclusiveMaximum"`
	IntOrString      bool                  `json:"x-kubernetes-int-or-string"`
	EmbeddedResource bool                  `json:"x-kubernetes-embedded-resource"`
	Required         []string              `json:"required"`
	Enum             []asWritten           `json:"enum"`
	Default          *asWritten            `json:"default"`
	Example          *asWritten            `json:"example"`
	Minimum          *float64              `json:"minimum"`
	Maximum          *float64              `json:"maximum"`
	ListMapKeys      []string              `json:"x-kubernetes-list-map-keys"`
	Validations      []asWritten           `json:"x-kubernetes-validations"`
	AllOf            []jsonSchema          `json:"allOf"`
	AnyOf            []jsonSchema          `json:"anyOf"`
	OneOf            []jsonSchema          `json:"oneOf"`
	Not              *jsonSchema           `json:"not"`
	Additional       *jsonSchema           `json:"additionalProperties"`
	Properties       map[string]jsonSchema `json:"properties"`
	Items            *jsonSchema           `json:"items"`
}

type crdConversion struct {
	Strategy string `json:"strategy"`
	Webhook  *struct {
		ClientConfig             *crdClientConfig `json:"clientConfig"`
		ConversionReviewVersions []string         `json:"conversionReviewVersions"`
	} `json:"webhook"`
}

type crdClientConfig struct {
	Service  *serviceReference `json:"service"`
	CABundle []byte            `json:"caBundle"`
}

type serviceReference struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Port      *int32 `json:"port"`
}

// aPIService is spelled so that its first letter in upper case gives the kind.
type aPIService struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     apiServiceSpec    `json:"spec"`
}

type apiServiceSpec struct {
	Service               *serviceReference `json:"service"`
	Group                 string            `json:"group"`
	Version               string            `json:"version"`
	InsecureSkipTLSVerify bool              `json:"insecureSkipTLSVerify"`
	CABundle              []byte            `json:"caBundle"`
}
