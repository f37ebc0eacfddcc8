package yarn

import (
	"maps"
	"slices"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/submission"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
)

// confidential reports whether the app is marked as having write-only secrets. A service shows that only through its master.
func (s sighting) confidential() bool {
	service, application := s.evidence.Service, s.evidence.Application
	return service != nil && len(yarnfile.MarkedSecrets(service.Yarnfile)) > 0 ||
		application != nil && slices.Contains(application.Tags(), submission.ConfidentialTag)
}

// forOutsiders is the sighting for a reader who does not know the app's secrets.
func (s sighting) forOutsiders() sighting {
	if s.confidential() {
		s.Facts, s.Instances = s.Facts.Silenced(), app.SilencedInstances(s.Instances)
	}
	return s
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
