package history

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"slices"
	"strings"
)

// checkLeaks looks for write-only passwords everywhere. A plain one is in the definition by the user's own
// choice, so it is looked for only in what the provider says.
func (p *player) checkLeaks(output Output) {
	for _, place := range []struct {
		name           string
		texts, secrets []string
	}{
		{"an error", output.Errors, slices.Concat(p.writeOnly, p.plain)},
		{"a warning", output.Warnings, slices.Concat(p.writeOnly, p.plain)},
		{"a status", output.Statuses, slices.Concat(p.writeOnly, p.plain)},
		{"the plan or state", output.Files, p.writeOnly},
	} {
		if secret, around := leak(strings.Join(place.texts, "\n"), place.secrets); secret != "" {
			kind := map[bool]string{true: "plain", false: "write-only"}[slices.Contains(p.plain, secret)]
			p.Seen["leak of a "+kind+" password in "+place.name]++
			p.breach(NoLeak, "%s holds the %s password %s: %q", place.name, kind, secret, around)
		}
	}
}

// leak returns a secret that the text holds, also under base64 and gzip, and the text around it.
func leak(text string, secrets []string) (secret, around string) {
	for _, secret := range secrets {
		if at := strings.Index(text, secret); at >= 0 {
			return secret, text[max(0, at-100):min(len(text), at+len(secret)+20)]
		}
	}
	const shortest = 11 // 8 bytes, in base64
	for word := range strings.FieldsFuncSeq(text, outsideBase64) {
		// The encoded part may begin anywhere in a word.
		for skip := 0; skip < 4 && len(word)-skip >= shortest; skip++ {
			decoded, _ := base64.RawStdEncoding.DecodeString(word[skip:]) // It returns what it could decode.
			if secret, around = leak(unzip(decoded), secrets); secret != "" {
				return secret, around
			}
		}
	}
	return "", ""
}

func outsideBase64(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '+' && r != '/'
}

func unzip(data []byte) string {
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		if reader, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, _ = io.ReadAll(reader) // A part is worth searching too.
		}
	}
	return string(data)
}
