package hadoopconf

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxIncludeDepth = 8
	// maxSubstitutions is Hadoop's own limit, which ends a variable that refers to itself.
	maxSubstitutions = 20
)

var variable = regexp.MustCompile(`\$\{([^}$ ]+)\}`)

// site holds properties as Hadoop's Configuration does: a later value wins unless an earlier one is final.
type site struct {
	values map[string]string
	final  map[string]bool
}

func newSite() site {
	return site{values: map[string]string{}, final: map[string]bool{}}
}

// element is a configuration, a property or an xi:include. A property's parts are children or attributes.
type element struct {
	XMLName        xml.Name
	Name           string    `xml:"name"`
	Value          string    `xml:"value"`
	Final          string    `xml:"final"`
	NameAttribute  string    `xml:"name,attr"`
	ValueAttribute string    `xml:"value,attr"`
	FinalAttribute string    `xml:"final,attr"`
	Href           string    `xml:"href,attr"`
	Fallback       *element  `xml:"fallback"`
	Children       []element `xml:",any"`
}

func (s site) load(path string, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s includes itself", path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	decoder := xml.NewDecoder(transform.NewReader(bytes.NewReader(content), unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = decodeCharset
	var root element
	if err := decoder.Decode(&root); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return s.add(root, filepath.Dir(path), depth)
}

func decodeCharset(charset string, input io.Reader) (io.Reader, error) {
	if strings.HasPrefix(strings.ToUpper(charset), "UTF") {
		return input, nil // decoded already, by its byte order mark
	}
	encoding, err := ianaindex.IANA.Encoding(charset)
	if err != nil || encoding == nil {
		return nil, errors.New("save the file as UTF-8")
	}
	return encoding.NewDecoder().Reader(input), nil
}

func (s site) add(e element, dir string, depth int) error {
	switch e.XMLName.Local {
	case "property":
		name := strings.TrimSpace(cmp.Or(e.Name, e.NameAttribute))
		if !s.final[name] {
			s.values[name] = strings.TrimSpace(cmp.Or(e.Value, e.ValueAttribute))
			s.final[name] = strings.TrimSpace(cmp.Or(e.Final, e.FinalAttribute)) == "true"
		}
	case "include":
		path := strings.TrimPrefix(e.Href, "file://")
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		err := s.load(path, depth+1)
		if e.Fallback != nil && errors.Is(err, fs.ErrNotExist) {
			return s.add(*e.Fallback, dir, depth)
		}
		return err
	default:
		for _, child := range e.Children {
			if err := s.add(child, dir, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

// get returns a property with ${other.property}, ${env.NAME} and ${env.NAME:-default} filled in.
func (s site) get(name string) string {
	value := s.values[name]
	for range maxSubstitutions {
		at := variable.FindStringSubmatchIndex(value)
		if at == nil {
			break
		}
		replacement := s.lookUp(value[at[2]:at[3]])
		if replacement == "" {
			break
		}
		value = value[:at[0]] + replacement + value[at[1]:]
	}
	return value
}

func (s site) lookUp(name string) string {
	reference, isEnv := strings.CutPrefix(name, "env.")
	if !isEnv {
		return s.values[name]
	}
	env, fallback, _ := strings.Cut(reference, "-")
	return cmp.Or(os.Getenv(strings.TrimSuffix(env, ":")), fallback)
}
