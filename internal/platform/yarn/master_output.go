package yarn

import (
	"context"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

const (
	// maxOutputFiles bounds the reads for a master that rolls its logs over.
	maxOutputFiles = 5
	// outputMaxAge spares a NodeManager a read of the same files at each poll of a wait.
	outputMaxAge = 2 * time.Second
)

// nodeFiles are what a NodeManager itself puts beside a container's logs. The script holds the environment.
var nodeFiles = []string{"launch_container.sh", "directory.info", "prelaunch.out", "prelaunch.err", "container-localizer-syslog"}

// readMasterOutput joins the ends of the master's log files, whose names only its command knows. It is no fault if they are gone.
func (v *nodeReader) readMasterOutput(ctx context.Context) {
	api, since := v.cluster.api, time.Now().Add(-outputMaxAge)
	if v.evidence.Application.Ended() {
		since = time.Now()
		v.evidence.Application = new(api.LocateMaster(ctx, *v.evidence.Application))
	}
	master, node := v.evidence.Application.Master()
	if node == "" {
		return
	}
	v.ask(node, func() (err error) {
		v.evidence.MasterOutput, err = v.cluster.masterOutputs.For(master).Get(ctx, since, func(ctx context.Context) (yarnapi.Log, error) {
			names, err := api.LogNames(ctx, node, master)
			names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(nodeFiles, name) || strings.Contains(name, "gc.log") })
			slices.Sort(names)
			var joined yarnapi.Log
			for _, name := range slices.Compact(names[:min(len(names), maxOutputFiles)]) {
				if log, err := api.LogTail(ctx, node, master, name, masterLogBytes); err == nil {
					joined.Text += log.Text + "\n"
					if log.Modified.After(joined.Modified) {
						joined.Modified = log.Modified
					}
				}
			}
			return joined, err
		})
		return unlessLogIsGone(err)
	})
}
