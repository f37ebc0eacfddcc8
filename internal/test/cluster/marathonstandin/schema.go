package marathonstandin

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
)

// tree is a parsed JSON object.
type tree = map[string]any

type problem struct {
	Path   string   `json:"path"`
	Errors []string `json:"errors"`
}

type problems []problem

func (p *problems) add(path, message string) {
	for i := range *p {
		if (*p)[i].Path == path {
			(*p)[i].Errors = append((*p)[i].Errors, message)
			return
		}
	}
	*p = append(*p, problem{path, []string{message}})
}

func (p *problems) addIf(broken bool, path, message string) {
	if broken {
		p.add(path, message)
	}
}

// shape checks a JSON value as Marathon's generated readers do. It returns the value without unknown keys and nulls,
// and with defaults filled in.
type shape struct {
	read      func(value any, path string, found *problems) any
	fallback  any
	mandatory bool
}

func (s shape) or(fallback any) shape {
	s.fallback = fallback
	return s
}

func (s shape) required() shape {
	s.mandatory = true
	return s
}

// typed builds the shape of one JSON type.
func typed[T any](name string, read func(value T, path string, found *problems) any) shape {
	return shape{read: func(value any, path string, found *problems) any {
		if v, ok := value.(T); ok {
			return read(v, path, found)
		}
		found.add(path, "error.expected."+name)
		return nil
	}}
}

var (
	boolean  = typed("jsboolean", func(v bool, _ string, _ *problems) any { return v })
	anyText  = typed("jsstring", func(v string, _ string, _ *problems) any { return v })
	someText = typed("jsstring", func(v, path string, found *problems) any {
		found.addIf(v == "", path, "error.minLength")
		return v
	})
	amount = number(0, math.MaxFloat64)
	count  = integer(math.MaxInt32)
)

func number(least, most float64) shape {
	return typed("jsnumber", func(v float64, path string, found *problems) any {
		found.addIf(v < least, path, "error.min")
		found.addIf(v > most, path, "error.max")
		return v
	})
}

func integer(most float64) shape {
	return typed("jsnumber", func(v float64, path string, found *problems) any {
		if v != math.Trunc(v) {
			found.add(path, "error.expected.int")
			return nil
		}
		return number(0, most).read(v, path, found)
	})
}

func matching(pattern string) shape {
	expression := regexp.MustCompile(pattern)
	return typed("jsstring", func(v, path string, found *problems) any {
		found.addIf(!expression.MatchString(v), path, "error.pattern")
		return v
	})
}

func oneOf(literals ...string) shape {
	return typed("jsstring", func(v, path string, found *problems) any {
		for _, literal := range literals {
			if strings.EqualFold(literal, v) {
				return literal
			}
		}
		found.add(path, "error.unknown.enum.literal")
		return nil
	})
}

func listOf(item shape) shape {
	return typed("jsarray", func(v []any, path string, found *problems) any {
		items := make([]any, len(v))
		for i := range v {
			items[i] = item.read(v[i], fmt.Sprintf("%s(%d)", path, i), found)
		}
		return items
	})
}

func mapOf(item shape) shape {
	return typed("jsobject", func(v tree, path string, found *problems) any {
		items := tree{}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items[key] = item.read(v[key], path+"/"+key, found)
		}
		return items
	})
}

type fields map[string]shape

func object(known fields) shape {
	names := slices.Sorted(maps.Keys(known))
	return typed("jsobject", func(v tree, path string, found *problems) any {
		kept := tree{}
		for _, name := range names {
			switch field := known[name]; {
			case v[name] != nil:
				kept[name] = field.read(v[name], path+"/"+name, found)
			case field.mandatory:
				found.add(path+"/"+name, undefined(name, v))
			case field.fallback != nil:
				kept[name] = field.fallback
			}
		}
		return kept
	})
}

// undefined echoes the object, values and all, as Marathon does.
func undefined(name string, in tree) string {
	return fmt.Sprintf("'%s' is undefined on object: %s", name, encode(in))
}

// textOr reads a string with one shape and any other value with another.
func textOr(text, other shape) shape {
	return shape{read: func(value any, path string, found *problems) any {
		if _, ok := value.(string); ok {
			return text.read(value, path, found)
		}
		return other.read(value, path, found)
	}}
}
