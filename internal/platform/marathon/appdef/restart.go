package appdef

import "terraform-provider-appdeploy/internal/definition"

// RestartBody returns the request that sets RestartLabel and changes nothing else. An app's is a merge, which repeats the
// keys that a merge would erase. Marathon merges no pod, so a pod's repeats all that Marathon printed.
func (l Live) RestartBody(token string) definition.Object {
	body := withValues(object{}, object{
		"labels": l.printed["labels"], "instances": l.normal["instances"],
		"executorResources": l.normal["executorResources"], "resourceLimits": l.normal["resourceLimits"],
	})
	if IsPod(l.normal) {
		body = l.RestoringBody()
	}
	setLabel(body, RestartLabel, token)
	return body
}
