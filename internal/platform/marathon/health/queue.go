package health

import (
	"fmt"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	noReservation = "NoCorrespondingReservationFound"
	// reservationTime is how long a resident app may decline offers while Mesos makes its reservation.
	reservationTime = 10 * time.Second
)

// queueProblem says why instances wait for an offer.
func (v View) queueProblem() (app.Problem, bool) {
	if v.Queue == nil || v.Queue.Count == 0 || !v.Queue.Delay.Overdue || !v.LacksTasks() {
		return app.Problem{}, false
	}
	problem := app.Problem{Severity: app.Blocked, Cause: app.CauseUnschedulable}
	offers := v.Queue.ProcessedOffersSummary
	funnel := offers.RejectSummaryLastOffers
	if len(funnel) == 0 {
		funnel = offers.RejectSummaryLaunchAttempt
	}
	// The reasons outlive updates, and even the app.
	if !offers.LastUnusedOfferAt.IsZero() && v.revision().Newer(offers.LastUnusedOfferAt) {
		funnel = nil
	}

	var reasons, details []string
	total, certain := 0, offers.LastUnusedOfferAt.Sub(v.Queue.Since.Time) >= reservationTime
	for _, step := range funnel {
		total = max(total, step.Processed, step.Declined)
		if step.Declined == 0 {
			continue
		}
		reason, detail := v.explain(step.Reason)
		reasons = append(reasons, fmt.Sprintf("%d of %d offers %s (%s)", step.Declined, total, reason, step.Reason))
		if detail != "" {
			details = append(details, detail)
		}
		certain = certain || step.Reason != noReservation
	}
	problem.Summary, problem.Detail = "no offer from Mesos fits: "+strings.Join(reasons, "; "), secrets.PlatformWords(strings.Join(details, "\n"))
	if len(reasons) == 0 {
		problem.Summary, certain = "Mesos has made no offer for it yet", false
		if v.App.Residency != nil {
			problem.Summary += "; persistent volumes need a Marathon with a Mesos role and principal"
		}
	}
	if !certain && !v.Waiting {
		problem.Severity = app.Transient
	}
	return problem, true
}

// explain puts a reason into words. What quotes the definition is returned apart.
func (v View) explain(reason string) (words, detail string) {
	switch reason {
	case "UnfulfilledRole":
		if roles := v.App.AcceptedResourceRoles; len(roles) > 0 {
			detail = "Its acceptedResourceRoles: " + strings.Join(roles, ", ")
		}
		return "had no resources of a role that it accepts", detail
	case "UnfulfilledConstraint":
		constraints := make([]string, len(v.App.Constraints))
		for i, constraint := range v.App.Constraints {
			constraints[i] = strings.Join(constraint, ":")
		}
		return "did not meet a constraint", "Its constraints: " + strings.Join(constraints, ", ")
	case noReservation:
		return "lacked its reservation and persistent volume", ""
	case "AgentMaintenance":
		return "came from an agent under maintenance", ""
	case "InsufficientCpus":
		return fmt.Sprintf("had too few cpus for %.10g", v.App.CPUs), ""
	case "InsufficientMemory":
		return fmt.Sprintf("had too little memory for %.10g MiB", v.App.Mem), ""
	case "InsufficientDisk":
		return "had too little disk", ""
	case "InsufficientGpus":
		return fmt.Sprintf("had too few gpus for %.10g", v.App.GPUs), ""
	case "InsufficientPorts":
		return "lacked its ports", ""
	case "DeclinedScarceResources":
		return "came from an agent that is kept for GPU work", ""
	}
	return "were declined", ""
}
