// Package launchscript keeps secrets intact in the shell script that a NodeManager writes for each container.
// ContainerLaunch pastes variables and commands between double quotes, and escapes nothing.
package launchscript

import (
	"fmt"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/secrets"
)

var (
	// The empty quotes break up the tokens that YARN itself would expand first: {{NAME}}, ${SERVICE_NAME}, <LOG_DIR> and their like.
	escaper   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`", "{", `{""`, "}", `}""`, "<", `<""`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, "$", "\\`", "`", `{""`, "{", `}""`, "}", `<""`, "<")
	// plainWord means the same to a shell inside any quotes or none.
	plainWord = lazyregexp.New(`^[\pL\pN_@%+=:,./-]*$`)
)

// Variable returns a variable's value with the secrets in, so that the process gets each exactly as it is.
func Variable(value definition.Node, values secrets.Values) string {
	return values.FillEscaped(definition.At[string](value), escaper.Replace)
}

// Unescape returns what the process gets of a secret that Variable has put in.
func Unescape(secret string) string {
	return unescaper.Replace(secret)
}

// CheckCommand refuses a secret that a shell would not take for text. Two shells read a command, in the user's own
// quoting, so no escape fits every place.
func CheckCommand(path definition.Path, command string, values secrets.Values) error {
	for _, name := range secrets.PlaceholderNames(command) {
		if !plainWord().MatchString(values[name]) {
			return fmt.Errorf("%s: the value of %s has a space or a character that YARN's shell would act on. "+
				"Pass it in an environment variable, which can hold any text", path, secrets.Placeholder(name))
		}
	}
	return nil
}
