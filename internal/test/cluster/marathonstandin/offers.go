package marathonstandin

import (
	"regexp"
	"slices"
	"strconv"
	"time"
)

type agent struct{ id, host, zone string }

var agents = []*agent{
	{"sim-S1", "127.0.0.11", "zone-1"},
	{"sim-S2", "127.0.0.12", "zone-2"},
	{"sim-S3", "127.0.0.13", "zone-3"},
}

// What every offer holds.
const (
	agentCPUs, agentMem, agentDisk, agentGPUs = 16, 32768, 200000, 4
	firstHostPort, lastHostPort               = 31000, 32000

	offerInterval = 400 * time.Millisecond
)

// reasons are the steps at which an offer can be declined, in the order of Marathon's funnel.
var reasons = []string{
	"UnfulfilledRole", "UnfulfilledConstraint", "NoCorrespondingReservationFound", "AgentMaintenance", "InsufficientCpus",
	"InsufficientMemory", "InsufficientDisk", "InsufficientGpus", "InsufficientPorts", "DeclinedScarceResources",
}

// launchQueue is a service's history of offers, and its backoff.
type launchQueue struct {
	since, offeredAt, usedAt, unusedAt time.Time

	processed  int
	declined   map[string]int       // by the first reason
	lastUnused map[*agent]declined  // each agent's latest offer, unless it was used
	backoff    map[string]*coolDown // by the time of the configuration's change
}

type declined struct {
	reasons   []string
	at        time.Time
	cpus, mem float64 // less what the app's own tasks use there
}

type coolDown struct {
	delay time.Duration
	until time.Time
}

func (s *Server) backOff(svc *service, a *app) {
	q, key := &svc.queue, a.VersionInfo.LastConfigChangeAt
	if q.backoff == nil {
		q.backoff = map[string]*coolDown{}
	}
	delay := seconds(a.BackoffSeconds)
	if last := q.backoff[key]; last != nil {
		delay = time.Duration(float64(last.delay) * a.BackoffFactor)
	}
	delay = min(delay, seconds(*a.MaxLaunchDelaySeconds))
	q.backoff[key] = &coolDown{delay, s.now.Add(s.scaled(delay))}
}

func (s *Server) delayLeft(svc *service, a *app) time.Duration {
	if c := svc.queue.backoff[a.VersionInfo.LastConfigChangeAt]; c != nil {
		return max(c.until.Sub(s.now), 0)
	}
	return 0
}

// matchOffers offers each agent to the queued instances, and reports whether the queue was empty.
func (s *Server) matchOffers(svc *service) (empty bool) {
	q := &svc.queue
	if !slices.ContainsFunc(svc.instances, (*instance).queued) {
		q.since, q.offeredAt = time.Time{}, time.Time{}
		return true
	}
	if q.since.IsZero() {
		q.since, q.offeredAt = s.now, s.now.Add(-s.scaled(offerInterval))
		return false // a task that has just ended stays visible for a tick
	}
	if !s.passed(q.offeredAt, offerInterval) {
		return false
	}
	if q.declined == nil {
		q.declined, q.lastUnused = map[string]int{}, map[*agent]declined{}
	}
	// The newest come first, so that instances of an overridden deployment cannot block them.
	for _, i := range slices.Backward(svc.instances) {
		if !i.queued() || s.delayLeft(svc, i.app) > 0 || (s.options.Bare && i.app.resident()) {
			continue
		}
		if s.launcherDead = s.launcherDead || i.app.isPod() && convert[podSpec](i.app.Pod).breaksLauncher(); s.launcherDead {
			break
		}
		q.offeredAt = s.now
		if !s.place(svc, i) {
			break
		}
	}
	return false
}

func (s *Server) place(svc *service, i *instance) bool {
	q := &svc.queue
	for n := range agents {
		offer := agents[(s.launches+n)%len(agents)]
		q.processed++
		why := objections(svc, i, offer)
		if len(why) == 0 {
			q.usedAt = s.now
			delete(q.lastUnused, offer)
			s.launch(svc, i, offer)
			return true
		}
		q.unusedAt = s.now
		q.declined[why[0]]++
		last := declined{why, s.now, agentCPUs, agentMem}
		for _, other := range svc.instances {
			if other.alive() && other.agent == offer {
				last.cpus, last.mem = last.cpus-other.app.CPUs, last.mem-other.app.Mem
			}
		}
		q.lastUnused[offer] = last
	}
	return false
}

func (s *Server) launch(svc *service, i *instance, on *agent) {
	s.launches++
	svc.launches++
	i.incarnation++
	i.state, i.agent, i.stagedAt, i.startedAt = taskStaging, on, s.now, time.Time{}
	i.script, i.scriptWords = readScript(svc, i), svc.script
	i.ports = i.app.hostPorts()
	for n, port := range i.ports {
		if port == 0 {
			i.ports[n] = firstHostPort + (s.launches*7+n)%(lastHostPort-firstHostPort)
		}
	}
}

// objections lists why an offer does not fit an instance, in the funnel's order.
func objections(svc *service, i *instance, offer *agent) []string {
	a := i.app
	foreign := a.AcceptedResourceRoles != nil && !slices.Contains(a.AcceptedResourceRoles, "*")
	objects := map[string]bool{
		"UnfulfilledRole":                 foreign,
		"UnfulfilledConstraint":           slices.ContainsFunc(a.Constraints, func(c []string) bool { return !meets(c, svc, a, offer) }),
		"NoCorrespondingReservationFound": a.resident() && i.agent != nil && i.agent != offer,
		"InsufficientCpus":                foreign || a.CPUs > agentCPUs,
		"InsufficientMemory":              foreign || a.Mem > agentMem,
		"InsufficientDisk":                a.Disk > agentDisk,
		"InsufficientGpus":                a.GPUs > agentGPUs,
		"InsufficientPorts": a.CPUs <= agentCPUs && slices.ContainsFunc(a.hostPorts(), func(port int) bool {
			return port != 0 && (port < firstHostPort || port > lastHostPort)
		}),
	}
	return slices.DeleteFunc(slices.Clone(reasons), func(reason string) bool { return !objects[reason] })
}

// meets judges one constraint. Only instances of the same configuration count as neighbours.
func meets(constraint []string, svc *service, a *app, offer *agent) bool {
	attribute, known := map[string]string{"hostname": offer.host, "@hostname": offer.host, "az": offer.zone}[constraint[0]]
	var value string
	if len(constraint) == 3 {
		value = constraint[2]
	}
	neighbours := 0
	for _, other := range svc.instances {
		if other.alive() && other.agent == offer && other.app.VersionInfo.LastConfigChangeAt == a.VersionInfo.LastConfigChangeAt {
			neighbours++
		}
	}
	switch constraint[1] {
	case "UNIQUE":
		return known && neighbours == 0
	case "MAX_PER":
		most, _ := strconv.Atoi(value)
		return known && neighbours < most
	case "CLUSTER", "IS":
		return known && (value == "" || value == attribute)
	case "LIKE", "UNLIKE":
		like, _ := regexp.MatchString("^(?:"+value+")$", attribute)
		return (known && like) == (constraint[1] == "LIKE")
	}
	return known
}
