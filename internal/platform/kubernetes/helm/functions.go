package helm

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"terraform-provider-appdeploy/internal/definition"
)

var sprigFunctions = sync.OnceValue(sprig.TxtFuncMap)

var (
	// randomFunctions give a value that stays whatever their arguments become, since a longer password is no reason to lock users out.
	randomFunctions = []string{"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "randInt", "uuidv4", "shuffle", "now", "genPrivateKey"}
	// saltedFunctions give a value that stays until their arguments change.
	saltedFunctions = []string{
		"bcrypt", "htpasswd", "encryptAES",
		"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
	}
	// hashFunctions give a secret only when they are given one.
	hashFunctions = []string{"sha1sum", "sha256sum", "sha512sum", "adler32sum"}
)

// The times differ in every part, so that every format shows a difference.
var standInTimes = map[bool]time.Time{
	false: time.Date(2001, 2, 3, 4, 5, 6, 7, time.UTC), true: time.Date(2012, 11, 26, 17, 38, 49, 8e8, time.UTC),
}

// frame is a template file that is being executed, with its calls so far of each function.
type frame struct {
	file  string
	calls map[string]int
}

// call is one call of a function whose result is not the same each time.
type call struct {
	// id is the same in every rendering of a chart with the same values.
	id, function string
	original     reflect.Value
	arguments    []reflect.Value
}

// functions replaces those of Helm's that do not give the same result in each run.
func (p *pass) functions() template.FuncMap {
	functions := template.FuncMap{
		"lookup": p.lookup,
		// A file that another includes, as for a checksum, draws the same values as it does by itself.
		enterFunction: func(file string) string { p.frames = append(p.frames, frame{file, map[string]int{}}); return "" },
		leaveFunction: func() string { p.frames = p.frames[:len(p.frames)-1]; return "" },
		// Sprig returns these two in a random order.
		"keys": func(mappings ...definition.Object) []string {
			keys := []string{}
			for _, mapping := range mappings {
				keys = append(keys, slices.Sorted(maps.Keys(mapping))...)
			}
			return keys
		},
		"values": func(mapping definition.Object) definition.List {
			values := definition.List{}
			for _, key := range slices.Sorted(maps.Keys(mapping)) {
				values = append(values, mapping[key])
			}
			return values
		},
	}
	for _, name := range slices.Concat(randomFunctions, saltedFunctions, hashFunctions, []string{"buildCustomCert"}) {
		original := reflect.ValueOf(sprigFunctions()[name])
		// The functions have many signatures, and Sprig does not export the type of a certificate.
		functions[name] = reflect.MakeFunc(original.Type(), func(arguments []reflect.Value) []reflect.Value {
			return p.intercept(call{p.nextCall(name), name, original, arguments})
		}).Interface()
	}
	return functions
}

func (p *pass) nextCall(function string) string {
	current := p.frames[len(p.frames)-1]
	current.calls[function]++
	return fmt.Sprintf("%s %s %d", current.file, function, current.calls[function])
}

func (p *pass) intercept(c call) []reflect.Value {
	isHash := slices.Contains(hashFunctions, c.function)
	switch public, isPublic := p.public[c.id]; {
	case isPublic:
		return c.returning(public)
	case p.actual != nil && (isHash || c.function == "buildCustomCert"):
		return c.original.Call(c.arguments)
	case p.actual != nil:
		return p.actual.draw(c)
	case isHash:
		return p.hash(c)
	case c.function == "buildCustomCert":
		return p.customCertificate(c)
	}
	var inputs string
	if slices.Contains(saltedFunctions, c.function) {
		inputs = shortHash(c.function, p.standIns.canonical(fmt.Sprint(plain(c.arguments))))
	}
	p.calls[c.id] = drawn{inputs: inputs, public: c.publicValue(p.String() + c.id), mayBeNumber: c.function == "now" || c.function == "randInt"}
	issue := func(field, inputs string, length int) string {
		return p.standIns.issue(standIn{call: c.id, field: field, inputs: inputs}, p.seed(c.id)+field, length)
	}
	switch {
	case c.function == "now":
		return c.returning(encode(standInTimes[p.varies(c.id)]))
	case c.function == "randInt" && p.varies(c.id):
		return c.returning(encode(c.arguments[1].Int() - 1))
	case c.function == "randInt":
		return c.returning(encode(c.arguments[0].Int()))
	case c.original.Type().Out(0).Kind() == reflect.Struct:
		return c.returning(encode(map[string]string{"Cert": issue("Cert", inputs, 64), "Key": issue("Key", shortHash(inputs), 64)}))
	}
	return c.returning(encode(issue("", inputs, c.length())))
}

// hash gives a checksum that follows all of its input but the stand-ins. It is then the same
// at an install, where a chart draws its password, as at an upgrade, where it looks that up.
func (p *pass) hash(c call) []reflect.Value {
	input := c.arguments[0].String()
	canonical := p.standIns.canonical(input)
	sum := c.original.Call([]reflect.Value{reflect.ValueOf(canonical)})
	if canonical == input {
		return sum
	}
	inputs := shortHash(sum[0].String())
	p.calls[c.id] = drawn{public: encode(sum[0].String())}
	return c.returning(encode(p.standIns.issue(standIn{call: c.id, inputs: inputs}, fmt.Sprint(inputs, p.varies(c.id)), sum[0].Len())))
}

// customCertificate lets stand-ins through, which Sprig would refuse as no certificate.
func (p *pass) customCertificate(c call) []reflect.Value {
	certificate, key := c.arguments[0].String(), c.arguments[1].String()
	if p.standIns.canonical(certificate+" "+key) == certificate+" "+key {
		return c.original.Call(c.arguments)
	}
	decode, _ := sprigFunctions()["b64dec"].(func(string) string)
	return c.returning(encode(map[string]string{"Cert": decode(certificate), "Key": decode(key)}))
}

// length is that of the real result, where a chart may check it.
func (c call) length() int {
	switch {
	case c.function == "uuidv4":
		return 36
	case c.function == "randBytes":
		return (int(c.arguments[0].Int()) + 2) / 3 * 4
	case strings.HasPrefix(c.function, "rand"):
		return int(c.arguments[0].Int())
	}
	return 32
}

// publicValue is the result to use where it cannot be kept secret, as in a name. It is nil if there is none.
func (c call) publicValue(seed string) json.RawMessage {
	switch c.function {
	case "randAlphaNum", "randAlpha", "randAscii":
		return encode(spell(seed, "bcdfghjklmnpqrstvwx", min(c.length(), maxStandIn)))
	case "randNumeric":
		return encode(spell(seed, "123456789", min(c.length(), maxStandIn)))
	case "uuidv4":
		digits := spell(seed, "0123456789abcdef", 30)
		return encode(digits[:8] + "-" + digits[8:12] + "-4" + digits[12:15] + "-8" + digits[15:18] + "-" + digits[18:])
	case "now":
		return encode(standInTimes[false])
	case "randInt":
		low, high, offset := c.arguments[0].Int(), c.arguments[1].Int(), int64(0)
		for _, digit := range spell(seed, "0123456789", 18) {
			offset = offset*10 + int64(digit-'0')
		}
		return encode(low + offset%max(high-low, 1))
	}
	return nil
}

// returning makes the function's results from a value as JSON, with no error.
func (c call) returning(value json.RawMessage) []reflect.Value {
	signature := c.original.Type()
	result := reflect.New(signature.Out(0))
	_ = json.Unmarshal(value, result.Interface()) // It was made for this function.
	if signature.NumOut() == 1 {
		return []reflect.Value{result.Elem()}
	}
	return []reflect.Value{result.Elem(), reflect.Zero(signature.Out(1))}
}

func plain(arguments []reflect.Value) (values definition.List) {
	for _, argument := range arguments {
		values = append(values, argument.Interface())
	}
	return values
}

func encode[T any](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // It is given only strings, numbers and times.
	return encoded
}
