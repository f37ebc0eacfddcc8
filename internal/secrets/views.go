package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// view is a text as it reads once an encoding is undone.
type view struct {
	text string
	// sources gives, for each byte, the part of the original text that it comes from.
	sources []span
	// guessed is true if the text was not known to be encoded.
	guessed bool
}

type span struct{ start, end int }

func (v view) match(at, length int, of value) match {
	return match{start: v.sources[at].start, end: v.sources[at+length-1].end, value: of}
}

func wholeView(text string) view {
	whole := view{text: text, sources: make([]span, len(text))}
	for i := range whole.sources {
		whole.sources[i] = span{i, i + 1}
	}
	return whole
}

// viewsOf undoes the encodings in which servers and apps commonly print a value.
func viewsOf(text string) []view {
	whole := wholeView(text)
	// A server may quote a value, and then the JSON that holds it.
	unescaped := unescape(whole)
	views := []view{whole, unescaped, unescape(unescaped), decodePercents(unescaped, false), decodePercents(unescaped, true)}
	views = slices.CompactFunc(views, func(a, b view) bool { return a.text == b.text })
	const shortestEncodedSecret = (minSecretBytes*4 + 2) / 3
	standard := strings.NewReplacer("-", "+", "_", "/").Replace(unescaped.text)
	for start, end := range base64Runs(standard, shortestEncodedSecret) {
		// A run may begin with a word that is no part of the encoding.
		for offset := start; offset < start+4 && end-offset >= shortestEncodedSecret; offset++ {
			views = append(views, decodeBase64(standard[offset:end], unescaped.sources[offset:end]))
		}
	}
	return views
}

// rewrite replaces each match of an escape with what it stands for.
func (v view) rewrite(escape *regexp.Regexp, decode func(string) string) view {
	var text strings.Builder
	var sources []span
	next := 0
	for _, at := range escape.FindAllStringIndex(v.text, -1) {
		decoded := decode(v.text[at[0]:at[1]])
		text.WriteString(v.text[next:at[0]] + decoded)
		source := span{v.sources[at[0]].start, v.sources[at[1]-1].end}
		sources = append(append(sources, v.sources[next:at[0]]...), slices.Repeat([]span{source}, len(decoded))...)
		next = at[1]
	}
	return view{text: text.String() + v.text[next:], sources: append(sources, v.sources[next:]...)}
}

var (
	// escapes matches those of Go, JSON and shells, and the colour codes that a logger may put inside a value.
	escapes  = regexp.MustCompile(`(?s)\\u[dD][89abAB]\w\w\\u\w{4}|\\u\w{4}|\\U\w{8}|\\x\w\w|\\.|\x1b\[[0-?]*[ -/]*[@-~]`)
	percents = regexp.MustCompile(`%[[:xdigit:]]{2}|\+`)
)

func unescape(v view) view {
	if !strings.ContainsAny(v.text, "\\\x1b") {
		return v
	}
	return v.rewrite(escapes, func(escape string) string {
		if escape[0] != '\\' {
			return ""
		}
		if decoded, err := strconv.Unquote(`"` + escape + `"`); err == nil {
			return decoded
		}
		if pair, err := hex.DecodeString(strings.ReplaceAll(escape, `\u`, "")); err == nil && len(pair) == 4 {
			return string(utf16.DecodeRune(rune(pair[0])<<8|rune(pair[1]), rune(pair[2])<<8|rune(pair[3])))
		}
		return escape[1:]
	})
}

// decodePercents reads a part of a URL. A plus is a space only in its query.
func decodePercents(v view, inQuery bool) view {
	if !strings.ContainsAny(v.text, "%+") {
		return v
	}
	return v.rewrite(percents, func(escape string) string {
		switch decoded, _ := hex.DecodeString(escape[1:]); {
		case escape != "+":
			return string(decoded)
		case inQuery:
			return " "
		}
		return escape
	})
}

func decodeBase64(run string, sources []span) view {
	digits := strings.TrimRight(run, "=")
	// The only possible fault is a last digit that completes no byte, and all before it is decoded.
	decoded, _ := base64.RawStdEncoding.DecodeString(digits)
	result := view{text: string(decoded), sources: make([]span, len(decoded)), guessed: true}
	for i := range decoded {
		result.sources[i] = span{sources[i*4/3].start, sources[i*4/3+1].end}
	}
	if len(decoded) > 0 {
		result.sources[len(decoded)-1].end = sources[len(sources)-1].end
	}
	return result
}

var isBase64Digit = func() (digits [256]bool) {
	for _, digit := range []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/") {
		digits[digit] = true
	}
	return digits
}()

// base64Runs yields the start and end of each stretch of text that could be base64, with its padding.
func base64Runs(text string, minLength int) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start := 0; start+minLength <= len(text); {
			end := start
			for end < len(text) && isBase64Digit[text[end]] {
				end++
			}
			for digitsEnd := end; end > start && end < min(len(text), digitsEnd+2) && text[end] == '='; {
				end++
			}
			if end-start >= minLength && !yield(start, end) {
				return
			}
			start = max(end, start+1)
		}
	}
}
