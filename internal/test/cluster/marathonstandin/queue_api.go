package marathonstandin

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

type queueEntry struct {
	Count int `json:"count"`
	Delay struct {
		TimeLeftSeconds int  `json:"timeLeftSeconds"`
		Overdue         bool `json:"overdue"`
	} `json:"delay"`
	Since            string        `json:"since,omitempty"`
	Summary          *offerSummary `json:"processedOffersSummary,omitempty"`
	LastUnusedOffers []unusedOffer `json:"lastUnusedOffers,omitzero"`
	App              tree          `json:"app,omitempty"`
	Pod              tree          `json:"pod,omitempty"`
}

type offerSummary struct {
	Processed     int          `json:"processedOffersCount"`
	Unused        int          `json:"unusedOffersCount"`
	LastUnusedAt  string       `json:"lastUnusedOfferAt,omitempty"`
	LastUsedAt    string       `json:"lastUsedOfferAt,omitempty"`
	LastOffers    []funnelStep `json:"rejectSummaryLastOffers"`
	LaunchAttempt []funnelStep `json:"rejectSummaryLaunchAttempt"`
}

type funnelStep struct {
	Reason    string `json:"reason"`
	Declined  int    `json:"declined"`
	Processed int    `json:"processed"`
}

type unusedOffer struct {
	Offer     offerView `json:"offer"`
	Reason    []string  `json:"reason"`
	Timestamp string    `json:"timestamp"`
}

type offerView struct {
	ID         string          `json:"id"`
	Hostname   string          `json:"hostname"`
	AgentID    string          `json:"agentId"`
	Resources  []offerResource `json:"resources"`
	Attributes []labels        `json:"attributes"`
}

type offerResource struct {
	Name   string           `json:"name"`
	Role   string           `json:"role"`
	Scalar float64          `json:"scalar,omitempty"`
	Ranges []map[string]int `json:"ranges,omitempty"`
}

func (d declined) resources() []offerResource {
	return []offerResource{
		{Name: "cpus", Role: "*", Scalar: d.cpus},
		{Name: "mem", Role: "*", Scalar: d.mem},
		{Name: "disk", Role: "*", Scalar: agentDisk},
		{Name: "gpus", Role: "*", Scalar: agentGPUs},
		{Name: "ports", Role: "*", Ranges: []map[string]int{{"begin": firstHostPort, "end": lastHostPort}}},
	}
}

func stampIfSet(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return stamp(t)
}

func (s *Server) listQueue(r *http.Request) answer {
	entries := []queueEntry{}
	for _, svc := range s.appsAndPods() {
		var entry queueEntry
		for _, i := range svc.instances {
			if i.queued() {
				entry.Count++
			}
		}
		if entry.Count == 0 {
			continue
		}
		left := s.delayLeft(svc, svc.app)
		entry.Delay.TimeLeftSeconds, entry.Delay.Overdue = int(left.Seconds()), left == 0
		if svc.app.isPod() {
			entry.Pod = s.printPod(svc.app)
		} else {
			entry.App = s.printApp(svc.app)
		}
		if s.release != Version015 {
			entry.Since, entry.Summary = stamp(cmp.Or(svc.queue.since, s.now)), svc.queue.summary()
			if slices.Contains(r.URL.Query()["embed"], "lastUnusedOffers") {
				entry.LastUnusedOffers = svc.queue.unusedOffers()
			}
		}
		entries = append(entries, entry)
	}
	return reply(http.StatusOK, map[string][]queueEntry{"queue": entries})
}

func (q *launchQueue) summary() *offerSummary {
	latest, unused := map[string]int{}, 0
	for _, offer := range q.lastUnused {
		latest[offer.reasons[0]]++
	}
	for _, count := range q.declined {
		unused += count
	}
	return &offerSummary{
		Processed: q.processed, Unused: unused, LastUnusedAt: stampIfSet(q.unusedAt), LastUsedAt: stampIfSet(q.usedAt),
		LastOffers: funnel(len(q.lastUnused), latest), LaunchAttempt: funnel(q.processed, q.declined),
	}
}

func funnel(processed int, declined map[string]int) []funnelStep {
	var steps []funnelStep
	for _, reason := range reasons {
		steps = append(steps, funnelStep{reason, declined[reason], processed})
		processed -= declined[reason]
	}
	return steps
}

func (q *launchQueue) unusedOffers() []unusedOffer {
	offers := []unusedOffer{}
	for _, a := range agents {
		if last, ok := q.lastUnused[a]; ok {
			view := offerView{newUUID() + "-O1", a.host, a.id, last.resources(), []labels{{"name": "az", "text": a.zone}}}
			offers = append(offers, unusedOffer{view, last.reasons, stamp(last.at)})
		}
	}
	return offers
}

func (s *Server) resetDelay(r *http.Request) answer {
	svc := s.service(canonicalID(strings.TrimSuffix(r.PathValue("id"), "/delay")))
	if !slices.ContainsFunc(svc.instances, (*instance).queued) {
		return refuse(http.StatusNotFound, "Application %s not found in tasks queue.", svc.id)
	}
	svc.queue.backoff = nil
	return answer{status: http.StatusNoContent}
}
