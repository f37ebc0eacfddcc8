package manifest

import (
	"reflect"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"terraform-provider-appdeploy/internal/definition"
)

// form is the JSON type that a Go type has in a manifest.
type form int

const (
	formOpaque form = iota // no schema: compared as written
	formStruct
	formMap
	formList
	formString
	formBytes
	formBool
	formInt32
	formInt64
	formFloat
	formIntOrString
	formQuantity
	formResourceAmount // a quantity that the server rounds up to thousandths
)

// shape is the schema of a Go type. Walking a manifest along its schema, unlike
// decoding it into the type, keeps the fields that the type lacks.
type shape struct {
	form form
	// fields belongs to a struct, and element to a map or list.
	fields  map[string]*slot
	element *slot
	// defaulted names the fields that have a default.
	defaulted []string
	// partial is true of our own types, which list only some of their fields.
	partial bool
	typeRule
}

// slot is the schema of one field, or of the elements of a map or list: its type's shape and its own rules.
type slot struct {
	*shape
	// pointer is true where a zero differs from an absent value.
	pointer bool
	fieldRule
}

var opaque = &slot{shape: &shape{form: formOpaque}, pointer: true}

// child returns the slot under a name, which is opaque if the schema lacks it.
func (s *shape) child(name string) *slot {
	if field, known := s.fields[name]; known {
		return field
	}
	if s.form == formMap {
		return s.element
	}
	return opaque
}

// item returns the slot of a list's items.
func (s *shape) item() *slot {
	if s.form == formList {
		return s.element
	}
	return opaque
}

// atomic reports whether server-side apply replaces the value as a whole.
func (s *slot) atomic() bool {
	return s.atomicType || s.atomicMap || s.form == formList && s.keys == nil && !s.merged
}

// alwaysPresent reports whether the value is a struct that exists although nobody set it, such as spec.strategy.
func (s *slot) alwaysPresent() bool {
	return s.form == formStruct && !s.pointer && !s.atomic()
}

// identity joins the merge keys of a list's item. A key that the item lacks counts as its default.
func (s *slot) identity(item definition.Node) string {
	object, _ := item.(definition.Object)
	var identity string
	for _, key := range s.keys {
		text, _ := definition.ScalarText(object[key])
		if byDefault := s.element.child(key).defaultOf; text == "" && byDefault != nil {
			text, _ = definition.ScalarText(byDefault(object))
		}
		identity += text + "\x00"
	}
	return identity
}

// byIdentity indexes the items of a keyed list.
func (s *slot) byIdentity(list definition.Node) map[string]definition.Node {
	items, _ := definition.Items(list)
	index := make(map[string]definition.Node, len(items))
	for _, item := range items {
		index[s.identity(item)] = item
	}
	return index
}

var shapes = struct {
	sync.Mutex
	byType map[reflect.Type]*shape
}{byType: map[reflect.Type]*shape{}}

// shapeOf builds a shape on first use, so a run pays only for the kinds that it meets.
func shapeOf(goType reflect.Type) *shape {
	shapes.Lock()
	defer shapes.Unlock()
	return buildShape(goType)
}

func buildShape(goType reflect.Type) *shape {
	if built, ok := shapes.byType[goType]; ok {
		return built
	}
	built := &shape{form: formOf(goType), typeRule: typeRules[goType], partial: !strings.HasPrefix(goType.PkgPath(), "k8s.io/")}
	shapes.byType[goType] = built
	switch {
	case goType == of[corev1.ResourceList]():
		built.element = &slot{shape: &shape{form: formResourceAmount}}
	case built.form == formMap || built.form == formList:
		built.element = buildSlot(goType.Elem())
	case built.form == formStruct:
		built.fields = map[string]*slot{}
		built.addFields(goType)
		if _, isObject := goType.FieldByName("TypeMeta"); isObject {
			built.fields["status"] = &slot{shape: opaque.shape, fieldRule: serverOwned}
		}
	}
	return built
}

func buildSlot(goType reflect.Type) *slot {
	if goType.Kind() == reflect.Pointer {
		return &slot{shape: buildShape(goType.Elem()), pointer: true}
	}
	return &slot{shape: buildShape(goType)}
}

func (s *shape) addFields(goType reflect.Type) {
	for field := range goType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			s.addFields(field.Type)
			continue
		}
		if name == "" || name == "-" {
			continue
		}
		added := buildSlot(field.Type)
		added.fieldRule = fieldRules[goType][name]
		if key := field.Tag.Get("patchMergeKey"); key != "" && added.keys == nil {
			added.keys = []string{key}
		}
		if added.defaultOf != nil {
			s.defaulted = append(s.defaulted, name)
		}
		s.fields[name] = added
	}
}

func formOf(goType reflect.Type) form {
	switch goType {
	case of[resource.Quantity]():
		return formQuantity
	case of[intstr.IntOrString]():
		return formIntOrString
	case of[[]byte]():
		return formBytes
	case of[metav1.Time](), of[metav1.MicroTime](), of[metav1.Duration]():
		return formString
	case of[asWritten](), of[runtime.RawExtension](), of[metav1.FieldsV1]():
		return formOpaque
	}
	return formsByKind[goType.Kind()]
}

var formsByKind = map[reflect.Kind]form{
	reflect.Struct:  formStruct,
	reflect.Map:     formMap,
	reflect.Slice:   formList,
	reflect.String:  formString,
	reflect.Bool:    formBool,
	reflect.Int32:   formInt32,
	reflect.Int64:   formInt64,
	reflect.Float64: formFloat,
}
