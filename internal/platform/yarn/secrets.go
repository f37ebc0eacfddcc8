package yarn

import (
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/platform/yarn/submission"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
	"terraform-provider-appdeploy/internal/secrets"
)

// maxTags is the default of yarn.resourcemanager.application.max-tags. A job that has so many may have had no room for our mark.
const maxTags = 10

// marked reports whether the app has write-only secrets, by its mark. A service shows that only through its master.
func (s appView) marked() bool {
	service, application := s.evidence.Service, s.evidence.Application
	return service != nil && len(yarnfile.MarkedSecrets(service.Yarnfile)) > 0 ||
		application != nil && slices.Contains(application.Tags(), submission.ConfidentialTag)
}

// known gathers what the app could know. Only a service's running master shows a definition. Without one,
// a resource knows its own, and a data source, for which declared is false, knows nothing.
func (s appView) known(declared bool) *secrets.Known {
	return secrets.Know(func(known *secrets.Known) {
		service, application := s.evidence.Service, s.evidence.Application
		known.Public(s.evidence.Name)
		if application != nil {
			known.LogCommand("yarn logs -applicationId " + application.ID)
		}
		switch {
		case service != nil && !service.IsStub():
			yarnfile.Learn(known, service.Yarnfile)
		case declared || application == nil:
		case s.marked() || len(application.Tags()) >= maxTags:
			known.UnreadableDefinition("YARN does not show the definition of " + application.ID + ", which may have write-only secrets")
		default:
			known.Unreadable("YARN does not show the environment of " + application.ID)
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
