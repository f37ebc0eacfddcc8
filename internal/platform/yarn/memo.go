package yarn

import (
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/health"
	"terraform-provider-appdeploy/internal/platform/yarn/submission"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
	"terraform-provider-appdeploy/internal/secrets"
)

// memo is the private record of a service. A job uses only its History and Placement.
type memo struct {
	yarnfile.Conditions
	History health.History `json:"memory,omitzero"`

	// Version is the one last written or seen, which a wait follows. It is empty during someone else's upgrade.
	Version string `json:"version,omitempty"`
	// PastVersions are the latest that the service has had or was refused.
	PastVersions []string `json:"past_versions,omitempty"`
	// Counts are the container counts that the master last reported. YARN shows none for a dead service.
	Counts map[string]int `json:"counts,omitempty"`
	// LaunchLifetime is the lifetime in the stored Yarnfile, once the running one has been changed.
	LaunchLifetime int64 `json:"launch_lifetime,omitempty"`
	// StaleLinks is true once an upgrade has changed the quicklinks, which a running master does not take over.
	StaleLinks bool `json:"stale_links,omitempty"`
}

// MemoFormat is that of a service's or a job's memo.
var MemoFormat = app.MemoFormatOf[memo](1)

// loadHistory returns the unredacted form of a saved history, if a wait in this run has kept it.
func (c *Cluster) loadHistory(saved health.History) health.History {
	if whole, kept := c.histories.Load(string(app.WriteMemo(saved))); kept {
		saved, _ = whole.(health.History)
	}
	return saved
}

// saveHistory returns what a memo may keep of a look. It keeps no text of an app with write-only secrets, since a refresh lacks their values.
func (c *Cluster) saveHistory(seen appView, declared app.Object, query app.Query) health.History {
	redactor := query.Redactor.With(seen.Facts.Known)
	if seen.marked() || len(secrets.NamesIn(declared.Source)) > 0 {
		redactor = redactor.With(secrets.Know(func(known *secrets.Known) { known.UnreadableDefinition("it has write-only secrets") }))
	}
	saved := seen.History.Redacted(redactor)
	if query.Waiting {
		c.histories.Store(string(app.WriteMemo(saved)), seen.History)
	}
	return saved
}

// marked reports whether the app has write-only secrets, by its mark. A service shows that only through its master.
func (s appView) marked() bool {
	service, application := s.evidence.Service, s.evidence.Application
	return service != nil && len(yarnfile.MarkedSecrets(service.Yarnfile)) > 0 ||
		application != nil && slices.Contains(application.Tags(), submission.ConfidentialTag)
}

// known gathers what the app could know. Only a service's running master shows a definition. Without one,
// a resource knows its own, and a data source, for which declared is false, knows only the settings that an engine shows.
func (s appView) known(declared bool) *secrets.Known {
	return secrets.Know(func(known *secrets.Known) {
		service, application := s.evidence.Service, s.evidence.Application
		known.Public(s.evidence.Name)
		if application != nil {
			known.LogCommand("yarn logs -applicationId " + application.ID)
		}
		if s.settings != nil {
			s.settings.Teach(known)
		}
		switch {
		case service != nil && !service.IsStub():
			yarnfile.Learn(known, service.Yarnfile)
		case declared || application == nil:
		case s.marked() || len(application.Tags()) >= submission.MaxTags: // A job with so many tags may have had no room for our mark.
			known.UnreadableDefinition("YARN does not show the definition of " + application.ID + ", which may have write-only secrets")
		case s.settings == nil || slices.ContainsFunc(application.Tags(), submission.IsOurTag):
			known.Unreadable("YARN does not show the environment of " + application.ID)
		case s.settings.Gap() != "":
			known.Unreadable(s.settings.Gap())
		}
	})
}

func linksWithoutSecrets(service yarnapi.Service) map[string]string {
	links := maps.Clone(service.Quicklinks)
	for _, path := range yarnfile.MarkedSecrets(service.Yarnfile) {
		if path.Is("quicklinks", "*") {
			delete(links, path[1].Field)
		}
	}
	return links
}
