// Package lazyregexp has patterns that are compiled on first use. Terraform starts the provider several times for
// one command, and most runs never match a pattern for error texts, or for a platform that they do not use.
package lazyregexp

import (
	"os"
	"regexp"
	"strings"
	"sync"
)

// Regexp returns the compiled pattern.
type Regexp func() *regexp.Regexp

// New compiles at once in a test, so that a faulty pattern fails there although nothing matches it.
func New(pattern string) Regexp {
	compile := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	if len(os.Args) > 0 && strings.HasSuffix(strings.TrimSuffix(os.Args[0], ".exe"), ".test") {
		compile()
	}
	return compile
}
