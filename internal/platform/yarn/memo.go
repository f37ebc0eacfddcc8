package yarn

import (
	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
	"terraform-provider-appdeploy/internal/secrets"
)

// memo is the private record of a service. A job uses only its Memory.
type memo struct {
	yarnfile.Situation
	Memory health.Memory `json:"memory,omitzero"`

	// Version is the one last written or seen, which a wait follows. It is empty during someone else's upgrade.
	Version string `json:"version,omitempty"`
	// PastVersions are the latest that the service has had or was refused.
	PastVersions []string `json:"past_versions,omitempty"`
	// Counts are the latest that a master told, and outlive it.
	Counts map[string]int `json:"counts,omitempty"`
	// LaunchLifetime is the lifetime in the stored Yarnfile, once the running one has been changed.
	LaunchLifetime int64 `json:"launch_lifetime,omitempty"`
	// StaleLinks is true once an upgrade has changed the quicklinks, which a running master does not take over.
	StaleLinks bool `json:"stale_links,omitempty"`
}

// MemoFormat is that of a service's or a job's memo.
var MemoFormat = app.MemoFormatOf[memo](1)

// recall returns the memory behind a memo's. That of this run still has the log lines that the memo may not hold.
func (c *Cluster) recall(saved health.Memory) health.Memory {
	if whole, kept := c.memories.Load(string(app.WriteMemo(saved))); kept {
		saved, _ = whole.(health.Memory)
	}
	return saved
}

// memorize returns what a memo may keep of a look. It keeps no text of an app with write-only secrets, since a refresh lacks their values.
func (c *Cluster) memorize(seen appView, declared app.Object, query app.Query) health.Memory {
	redactor := query.Redactor.With(seen.Facts.Known)
	if seen.marked() || len(secrets.NamesIn(declared.Source)) > 0 {
		redactor = redactor.With(secrets.Know(func(known *secrets.Known) { known.UnreadableDefinition("it has write-only secrets") }))
	}
	saved := seen.Memory.Redacted(redactor)
	if query.Waiting {
		c.memories.Store(string(app.WriteMemo(saved)), seen.Memory)
	}
	return saved
}
