package marathon

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/marathon/health"
)

// refusal is Marathon's own word that it did not do something.
type refusal struct {
	status  int
	Message string
	// Details is a list of violations, or a string after a syntax error.
	Details     json.RawMessage
	Deployments []health.DeploymentRef
}

func readRefusal(response *httpapi.Response) *refusal {
	var refused refusal
	if json.Unmarshal(response.Body, &refused) != nil {
		refused = refusal{}
	}
	refused.status = response.Status
	return &refused
}

var missingApp = regexp.MustCompile(`^App '.*' does not exist`)

// missing tells Marathon's 404 from a gateway's.
func (r *refusal) missing() bool {
	return r.status == http.StatusNotFound && missingApp.MatchString(r.Message)
}

func (r *refusal) locked() bool {
	return r.status == http.StatusConflict && (len(r.Deployments) > 0 || strings.Contains(r.Message, "locked"))
}

func (r *refusal) exists() bool {
	return r.status == http.StatusConflict && !r.locked()
}

func (r *refusal) tooManyDeployments() bool {
	return r.status == http.StatusForbidden && strings.Contains(r.Message, "running deployments")
}

// echo matches the places where a message goes on to quote the whole definition, environment included.
var echo = regexp.MustCompile(`(?s)( on object: | in app \[|\bApp(Definition)?\().*`)

// Error spells Marathon's "/container/volumes(0)/mode" as the provider's paths are spelled.
func (r *refusal) Error() string {
	text := fmt.Sprintf("Marathon answered HTTP %d: %s", r.status, echo.ReplaceAllString(r.Message, ""))
	var violations []struct {
		Path   string
		Errors []string
	}
	if json.Unmarshal(r.Details, &violations) != nil {
		return text
	}
	spelling := strings.NewReplacer("/", ".", "(", "[", ")", "]")
	for _, violation := range violations {
		place := spelling.Replace(strings.TrimPrefix(strings.TrimPrefix(violation.Path, "/app(0)"), "/"))
		if place != "" {
			place += ": "
		}
		for _, message := range violation.Errors {
			text += "\n- " + place + echo.ReplaceAllString(message, "")
		}
	}
	return text
}

// lockedError is a wait for someone else's deployment that ran out of time.
type lockedError struct {
	appID       string
	deployments []string
}

func (e *lockedError) Error() string {
	return fmt.Sprintf("%s is locked by deployment %s, which this resource did not start and so does not force. "+
		"Wait for it, or end it with DELETE /v2/deployments/%s?force=true, and apply again",
		e.appID, strings.Join(e.deployments, ", "), e.deployments[0])
}
