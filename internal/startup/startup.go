// Package startup tunes the provider's process, which Terraform starts three times for one plan. It is imported for its
// effects, and overrides nothing that the user has set.
//
// Go initializes a package as soon as its imports are ready. This one imports only a few standard packages, so it runs
// before the libraries whose initialization takes long: Helm's JSON schemas and client-go's scheme.
package startup

import (
	"crypto/ecdh"
	"crypto/rand"
	"os"
	"runtime/debug"
	"strings"
)

// gcPercent trades some memory for less collecting: a plan makes mostly short-lived garbage. It also lets the process
// start without a collection.
const gcPercent = 400

func init() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if os.Getenv("PLUGIN_CLIENT_CERT") != "" {
		go prepareCurve()
	}
	silenceSDK()
}

// prepareCurve makes a key only to have Go compute its table for P-521, on another core while the libraries initialize.
// go-plugin uses that curve for the connection to Terraform, and the table takes longer than the handshake.
func prepareCurve() {
	_, _ = ecdh.P521().GenerateKey(rand.Reader)
}

// silenceSDK stops the SDK from formatting a line for every attribute, which Terraform would throw away.
func silenceSDK() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "TF_LOG") && value != "" {
			return
		}
	}
	for _, name := range []string{"TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK"} {
		_ = os.Setenv(name, "off") // A failure costs only speed.
	}
}
