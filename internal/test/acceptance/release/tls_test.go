package release

import (
	"testing"

	"terraform-provider-appdeploy/internal/test/tfcli"
)

// The other tests turn this TLS off, for speed.
func TestEachCLIConnectsOverMutualTLS(t *testing.T) {
	t.Parallel()
	for _, cli := range tfcli.CLIs {
		w := tfcli.New(t, tfcli.WithCLI(cli), tfcli.WithEnv("TF_DISABLE_PLUGIN_TLS", ""), tfcli.WithEnv("TF_LOG", "info"))
		w.Config(`resource "appdeploy_marathon_app" "web" { definition = "{id: web, cmd: ./serve, instances: many}" }`)
		w.Run("validate").ExpectExit(1).Expect("configuring client automatic mTLS", "Invalid definition")
	}
}
