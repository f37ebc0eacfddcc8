package custom

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	// maxCost is the API server's own bound on one expression, which it reckons at a tenth of a second.
	maxCost            = 1_000_000
	maxExpressionBytes = 10_000
)

// Rule says in CEL how to read the objects of one kind. An empty expression is false.
type Rule struct {
	// Stopped to Ready are tried in this order.
	Stopped, InProgress, Failed, Blocked, Completed, Ready string
	// Message gives the controller's words, and the others the Reading's fields of the same names.
	Message, Phase, Expected, ReadyCount, Master, CurrentSet string
	// Conventional is true if the general reading decides when no expression is true. Otherwise that means in progress.
	Conventional bool
	// QuotesApp is true if Message can hold what the app itself wrote, such as an exception.
	QuotesApp             bool
	RunsToEnd, OwnsNoPods bool
}

// Rules holds the user's rules, by Kind.group.
type Rules map[string]*Rule

var kindSyntax = lazyregexp.New(`^[A-Z][A-Za-z0-9-]*\.[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)

// CheckKind refuses a name that no custom kind can have, since its rule would never be used.
func CheckKind(name string) error {
	kind, group, _ := strings.Cut(name, ".")
	if !kindSyntax().MatchString(name) || (manifest.Key{Group: group, Kind: kind}).GroupKind() != name {
		return fmt.Errorf("%q is not a custom kind with its group, such as Certificate.cert-manager.io; Kubernetes' own kinds take no rule", name)
	}
	return nil
}

// environment is made at the first expression, so that a run without one does not pay for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{cel.OptionalTypes(), ext.Strings(), cel.CrossTypeNumericComparisons(true), cel.ParserExpressionSizeLimit(maxExpressionBytes)}
	for _, name := range []string{"apiVersion", "kind", "metadata", "spec", "status", "self", "conditions"} {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	return cel.NewEnv(options...)
})

type compiled struct {
	cel.Program
	gives *cel.Type
}

// programs holds a func() (compiled, error) for each expression.
var programs sync.Map

func compile(expression string) (compiled, error) {
	stored, _ := programs.LoadOrStore(expression, sync.OnceValues(func() (compiled, error) {
		env, err := environment()
		if err != nil {
			return compiled{}, err
		}
		checked, issues := env.Compile(expression)
		if issues.Err() != nil {
			return compiled{}, issues.Err()
		}
		program, err := env.Program(checked, cel.CostLimit(maxCost))
		return compiled{program, checked.OutputType()}, err
	}))
	once, _ := stored.(func() (compiled, error))
	return once()
}

// CheckTest refuses an expression that does not compile, or cannot give true or false.
func CheckTest(expression string) error { return check(expression, cel.BoolType) }

// CheckMessage refuses an expression that does not compile, or cannot give text.
func CheckMessage(expression string) error { return check(expression, cel.StringType) }

func check(expression string, wanted *cel.Type) error {
	program, err := compile(expression)
	if err == nil && !program.gives.IsExactType(cel.DynType) && !program.gives.IsExactType(wanted) {
		return fmt.Errorf("it gives %s, and must give %s", program.gives, wanted)
	}
	return err
}

// variables are the object's usual fields, the whole of it as self, and its own conditions by type.
type variables definition.Object

func variablesOf(object definition.Object) variables {
	conditions := definition.Object{}
	for _, c := range definition.Objects(object, "status", "conditions") {
		conditions[definition.At[string](c, "type")] = c
	}
	vars := variables{"self": object, "conditions": conditions, "apiVersion": object["apiVersion"], "kind": object["kind"]}
	for _, name := range []string{"metadata", "spec", "status"} {
		// has(status.phase) must be false, and no error, before there is a status.
		if vars[name] = object[name]; object[name] == nil {
			vars[name] = definition.Object{}
		}
	}
	return vars
}

// evaluate returns null for an empty expression, and for one that reads a field that is not there.
func (v variables) evaluate(expression string) (ref.Val, error) {
	if expression == "" {
		return types.NullValue, nil
	}
	program, err := compile(expression)
	if err != nil {
		return types.NullValue, err
	}
	value, _, err := program.Eval(definition.Object(v))
	if err == nil {
		return value, nil
	}
	// cel-go has no exported type for these two.
	if strings.HasPrefix(err.Error(), "no such key") || strings.HasPrefix(err.Error(), "index out of") {
		err = nil
	}
	return types.NullValue, err
}

func (v variables) text(expression, otherwise string) string {
	value, _ := v.evaluate(expression) // A text that cannot be made decides nothing.
	if text, ok := value.(types.String); ok && text != "" {
		return string(text)
	}
	return otherwise
}

// count adds up a list, which CEL cannot.
func (v variables) count(expression string, otherwise *int) *int {
	if expression == "" {
		return otherwise
	}
	value, _ := v.evaluate(expression) // Without a count of the controller's, the pods are counted.
	parts, isList := value.(traits.Lister)
	if !isList {
		return count(value.Value())
	}
	sum := 0
	for each := parts.Iterator(); each.HasNext() == types.True; {
		sum += *cmp.Or(count(each.Next().Value()), new(0))
	}
	return &sum
}

// apply corrects a reading by the rule.
func (r *Rule) apply(object definition.Object, reading Reading) Reading {
	vars := variablesOf(object)
	reading.Phase, reading.Master, reading.CurrentSet = vars.text(r.Phase, reading.Phase), vars.text(r.Master, reading.Master), vars.text(r.CurrentSet, reading.CurrentSet)
	reading.Expected, reading.ReadyCount = vars.count(r.Expected, reading.Expected), vars.count(r.ReadyCount, reading.ReadyCount)
	reading.RunsToEnd, reading.OwnsNoPods = r.RunsToEnd, reading.OwnsNoPods || r.OwnsNoPods
	if message := vars.text(r.Message, ""); message != "" && r.QuotesApp {
		reading.Words = secrets.AppWords(message)
	} else if message != "" {
		reading.Words = secrets.PlatformWords(message)
	}
	for _, test := range []struct {
		name, expression string
		state            State
	}{
		{"stopped", r.Stopped, Stopped}, {"in_progress", r.InProgress, InProgress}, {"failed", r.Failed, Failed},
		{"blocked", r.Blocked, Blocked}, {"completed", r.Completed, Completed}, {"ready", r.Ready, Ready},
	} {
		value, err := vars.evaluate(test.expression)
		if _, isBool := value.(types.Bool); !isBool && value != types.NullValue {
			err = fmt.Errorf("it gives %s, and must give bool", value.Type().TypeName())
		}
		switch _, costly := errors.AsType[interpreter.EvalCancelledError](err); {
		case costly:
			reading.State, reading.Cause, reading.Words = Failed, app.CauseConfigError, secrets.PlatformWords(fmt.Sprintf("The expression costs more than the limit of %d.", maxCost))
		case err != nil: // A field may have its type only once the controller has filled it.
			reading.State, reading.Cause, reading.Words = Blocked, app.CauseConfigError, secrets.PlatformWords("The expression cannot be evaluated: "+err.Error())
		case value == types.True:
			reading.State = test.state
		default:
			continue
		}
		reading.Sign = "the health rule's " + test.name + " expression"
		return reading
	}
	if !r.Conventional || reading.State == Silent {
		reading.State, reading.Sign = InProgress, "the health rule's ready expression"
	}
	return reading
}
