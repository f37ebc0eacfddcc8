package marathon

import (
	"slices"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
)

// memo is the private record of a resource's apps, by id.
type memo map[string]record

// record is what Marathon cannot tell about an app, or what a plan needs to know without asking it.
type record struct {
	Choices appdef.Choices `json:"choices,omitzero"`
	History health.History `json:"history,omitzero"`

	// Deployments are ours, and so may be forced.
	Deployments []string `json:"deployments,omitempty"`
	// Unfinished holds from a write until its rollout is seen to be over.
	Unfinished bool `json:"unfinished,omitempty"`
	// Behind is true while that rollout has tasks to replace, and IdleSince is set while no deployment does so.
	Behind    bool      `json:"behind,omitempty"`
	IdleSince time.Time `json:"idle_since,omitzero"`

	// Unread holds from a write until its result is first seen. Rewritten lists the keys that then differed.
	Unread    bool     `json:"unread,omitempty"`
	Rewritten []string `json:"rewritten,omitempty"`

	// RestartToken is that of the last restart that we did.
	RestartToken string `json:"restart_token,omitempty"`
	// Unconfirmed is a write whose outcome we never learned.
	Unconfirmed *unconfirmedWrite `json:"unconfirmed,omitempty"`
	// Seen is the version at the last look. Unexplained is true if it is not ours and appeared since the state was
	// last saved, so that it may come from an apply that was killed before it could save anything.
	Seen        health.Stamp `json:"seen,omitzero"`
	Unexplained bool         `json:"unexplained,omitempty"`
}

type unconfirmedWrite struct {
	// Before is the app's version when the write was sent.
	Before       health.Stamp `json:"before,omitzero"`
	Restarts     bool         `json:"restarts,omitempty"`
	RestartToken string       `json:"restart_token,omitempty"`
}

// MemoFormat is that of a Marathon resource's memo.
var MemoFormat = app.MemoFormatOf[memo](1)

func readMemo(stored app.Memo) memo {
	if records := app.ReadMemo[memo](stored); records != nil {
		return records
	}
	return memo{}
}

// wrote notes a write of ours that gave the app a version, and started these deployments.
func (r *record) wrote(before health.App, version health.Stamp, deployments []string, restarts bool) {
	r.History = r.History.AfterWrite(before, version, restarts)
	// A write that changes nothing leaves the earlier deployments running.
	r.Deployments = slices.Concat(deployments, r.own(health.DeploymentIDs(before.Deployments)))
	r.Unfinished, r.Unread, r.IdleSince = true, true, time.Time{}
	r.Unconfirmed, r.Seen, r.Unexplained = nil, version, false
}

// adopt takes the app's present version, and its deployments, for a write of ours whose answer never came.
func (r *record) adopt(live health.App, restarts bool) {
	r.wrote(live, live.Version, health.DeploymentIDs(live.Deployments), restarts)
	r.History.Earlier, r.Unread = nil, false
}

func (r record) own(deployments []string) []string {
	return slices.DeleteFunc(slices.Clone(deployments), func(id string) bool { return !slices.Contains(r.Deployments, id) })
}

func (r record) foreign(deployments []string) []string {
	return slices.DeleteFunc(slices.Clone(deployments), func(id string) bool { return slices.Contains(r.Deployments, id) })
}
