package history

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"testing"
)

func TestALeakIsFoundUnderEncodings(t *testing.T) {
	const secret = "kQzXwMpa"
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write([]byte("password: " + secret))
	_ = writer.Close()
	for text, want := range map[string]string{
		"it is " + secret:                       secret,
		`"` + encode(secret) + `"`:              secret,
		`\n` + encode("a:"+secret):              secret,
		encode(`{"a":"` + encode(secret) + `"`): secret,
		encode(zipped.String()):                 secret,
		encode("password: another one"):         "",
	} {
		if got, _ := leak(text, []string{secret}); got != want {
			t.Errorf("found %q in %q, want %q", got, text, want)
		}
	}
}
