package manifest

import (
	"reflect"
	"slices"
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
	partial           bool
	union, atomicType bool
	// enum is true of a string type with a name of its own, which is how Kubernetes declares its enums.
	enum bool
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

// at returns the slot at a path.
func (s *slot) at(path definition.Path) *slot {
	for _, step := range path {
		if step.Kind == definition.FieldStep {
			s = s.child(step.Field)
		} else {
			s = s.item()
		}
	}
	return s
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
func (s *slot) identity(item definition.Node) (identity string) {
	object, _ := item.(definition.Object)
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
	valueForm, isSpecial := formsByType[goType]
	if !isSpecial {
		valueForm = formsByKind[goType.Kind()]
	}
	built := &shape{form: valueForm, typeRule: typeRules[goType], partial: !strings.HasPrefix(goType.PkgPath(), "k8s.io/")}
	built.enum = goType.Kind() == reflect.String && goType.PkgPath() != ""
	shapes.byType[goType] = built
	switch {
	case goType == of[corev1.ResourceList]():
		built.element = &slot{shape: &shape{form: formResourceAmount}}
	case built.form == formMap || built.form == formList:
		built.element = buildSlot(goType.Elem())
	case built.form == formStruct:
		built.fields, built.union, built.atomicType = map[string]*slot{}, slices.Contains(unionTypes, goType), slices.Contains(atomicTypes, goType)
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

// formsByType holds the types that have their own JSON encoding.
var formsByType = map[reflect.Type]form{
	of[resource.Quantity](): formQuantity, of[intstr.IntOrString](): formIntOrString, of[[]byte](): formBytes,
	of[metav1.Time](): formString, of[metav1.MicroTime](): formString, of[metav1.Duration](): formString,
	of[asWritten](): formOpaque, of[runtime.RawExtension](): formOpaque, of[metav1.FieldsV1](): formOpaque,
}

var formsByKind = map[reflect.Kind]form{
	reflect.Struct: formStruct, reflect.Map: formMap, reflect.Slice: formList, reflect.String: formString,
	reflect.Bool: formBool, reflect.Int32: formInt32, reflect.Int64: formInt64, reflect.Float64: formFloat,
}

// fieldRule is what a field's Go type does not tell.
type fieldRule struct {
	// defaultOf returns what the field means when it is absent, or nil.
	defaultOf func(siblings definition.Object) definition.Node
	// stored is true if the server writes the default into the object, so that another live value is drift.
	stored bool
	// count marks replicas, whose default stays in the normal form.
	count bool
	// shared marks a field that controllers or people also write. It is compared only where the definition sets it.
	shared bool
	// dropped marks a field that only the server writes.
	dropped bool
	// orBool marks a struct that may also be true or false, as additionalProperties may.
	orBool bool

	// keys holds a list's merge keys, and ordered is true if the order of its items matters.
	keys    []string
	ordered bool
	// set marks a list of scalars whose order means nothing, and merged one that server-side apply merges.
	set, merged bool
	atomicMap   bool
}

// typeRule is what holds wherever a Go type appears.
type typeRule struct {
	// repair rewrites, in place, what cannot be sent as it is written.
	repair func(definition.Object)
	// normalize removes, in place, the defaults that depend on more than a field's siblings.
	normalize func(definition.Object)
}

var (
	serverOwned = fieldRule{dropped: true}
	shared      = fieldRule{shared: true}
	set         = fieldRule{set: true}
	ordered     = fieldRule{ordered: true}
	atomicMap   = fieldRule{atomicMap: true}
	empty       = definition.Object{}
	replicas    = fieldRule{defaultOf: constant(1), count: true, shared: true}
)

func constant(value definition.Node) func(definition.Object) definition.Node {
	if number, isInt := value.(int); isInt {
		value = definition.Int(int64(number))
	}
	return func(definition.Object) definition.Node { return value }
}

// stored is a default that the server writes out.
func stored(value definition.Node) fieldRule {
	return derived(constant(value))
}

// derived is a stored default that depends on the field's siblings.
func derived(byDefault func(siblings definition.Object) definition.Node) fieldRule {
	return fieldRule{defaultOf: byDefault, stored: true}
}

// implied is a default that the server leaves absent.
func implied(value definition.Node) fieldRule {
	return fieldRule{defaultOf: constant(value)}
}

// when limits a default to the structs that meet a condition.
func (r fieldRule) when(applies func(siblings definition.Object) bool) fieldRule {
	byDefault := r.defaultOf
	r.defaultOf = func(siblings definition.Object) definition.Node {
		if applies(siblings) {
			return byDefault(siblings)
		}
		return nil
	}
	return r
}

func (r fieldRule) asShared() fieldRule {
	r.shared = true
	return r
}

// is tests whether a sibling field has one of some values. "" matches an absent field.
func is(name string, texts ...string) func(definition.Object) bool {
	return func(siblings definition.Object) bool {
		actual, _ := definition.ScalarText(siblings[name])
		return slices.Contains(texts, actual)
	}
}
