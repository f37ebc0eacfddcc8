package yarn

import (
	"encoding/json"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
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

func readMemo(stored app.Memo) memo {
	var m memo
	if json.Unmarshal(stored, &m) != nil {
		return memo{}
	}
	return m
}

func (m memo) encode() app.Memo {
	encoded, err := json.Marshal(m)
	if err != nil {
		return nil
	}
	return encoded
}

func (m *memo) remember(memory health.Memory, confidential bool) {
	m.Memory = memory
	if confidential {
		m.Memory = memory.WithoutText()
	}
}
