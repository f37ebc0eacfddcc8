package custom

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/lazyregexp"
	"terraform-provider-appdeploy/internal/secrets"
)

// maxDepth is how far below status a condition or a phase is looked for.
const maxDepth = 3

var (
	// summaryTypes are the conditions that speak for the whole object when they are true.
	summaryTypes = setOf(`Ready Available Healthy`)
	// vitalTypes are those that count when they are false, whatever the summary says.
	vitalTypes = setOf(`Ready Available Healthy Synced Reconciled Accepted Admitted Programmed ResolvedRefs Valid Established Installed Progressing`)
	// refusalTypes are false when the controller refuses the object, and not while it works on it.
	refusalTypes = setOf(`Accepted Admitted ResolvedRefs Valid`)
	// stateNames end the names of the fields that hold a state.
	stateNames = setOf(`phase state status health result compliant compliance condition outcome`)
	// otherTimeNames mark the parts of a status that are not about the object as it is now.
	otherTimeNames = setOf(`history histories previous desired target requested expected timestamps events backup backups spec template`)
	errorNames     = setOf(`error errors err failure`)
	fraction       = lazyregexp.New(`^(\d{1,9})/(\d{1,9})$`)
)

// place is where in a status something is.
type place struct {
	path           string
	nested, listed bool
}

// walk visits each mapping of a status, in a fixed order.
func walk(node definition.Node, at place, depth int, visit func(definition.Object, place)) {
	switch value := node.(type) {
	case definition.List:
		for i, item := range value {
			walk(item, place{fmt.Sprintf("%s[%d]", at.path, i), true, true}, depth, visit)
		}
	case definition.Object:
		visit(value, at)
		for _, name := range slices.Sorted(maps.Keys(value)) {
			switch value[name].(type) {
			case definition.List, definition.Object:
				if depth < maxDepth && name != "conditions" && !hasWord(name, otherTimeNames) {
					walk(value[name], place{at.path + "." + name, true, at.listed}, depth+1, visit)
				}
			}
		}
	}
}

type condition struct {
	place
	kind, status, reason, message, changed string
	generation                             int64
}

// conditionsOf returns the conditions at any depth. Some controllers keep theirs as a log, in which the last of a type counts.
func conditionsOf(object definition.Object) []condition {
	var all []condition
	walk(object["status"], place{path: "status"}, 0, func(part definition.Object, at place) {
		items := definition.Objects(part, "conditions")
		byType := definition.At[definition.Object](part, "conditions")
		names := slices.Sorted(maps.Keys(byType))
		for _, name := range names {
			items = append(items, definition.At[definition.Object](byType, name))
		}
		positions := map[string]int{}
		for i, item := range items {
			text := func(name string) string { return definition.At[string](item, name) }
			c := condition{place: at, kind: text("type"), status: truth(item["status"]), reason: text("reason"), message: text("message"), changed: text("lastTransitionTime")}
			if c.generation, _ = integer(item["observedGeneration"]); c.kind == "" && len(names) > 0 {
				c.kind = names[i]
			}
			if earlier, repeated := positions[c.kind]; !repeated {
				positions[c.kind], all = len(all), append(all, c)
			} else if c.changed >= all[earlier].changed {
				all[earlier] = c
			}
		}
	})
	return all
}

// truth spells a flag as conditions do. It returns any other text as it is.
func truth(node definition.Node) string {
	switch text := definition.At[string](node); {
	case node == true || strings.EqualFold(text, "true"):
		return "True"
	case node == false || strings.EqualFold(text, "false"):
		return "False"
	default:
		return text
	}
}

// sign is one thing that a status says.
type sign struct {
	place
	state       State
	name, words string
	// summary is true for a sign that speaks for the whole object, and minor for one that a good summary overrules.
	summary, minor bool
}

func (c condition) sign() sign {
	s := sign{place: c.place, name: c.path + ".conditions", summary: !c.nested && summaryTypes[c.kind] && c.status == "True"}
	s.words = strings.TrimSuffix(strings.Replace(fmt.Sprintf("%s=%s (%s): %s", c.kind, c.status, c.reason, c.message), " ()", "", 1), ": ")
	kind, reason := meaningOf(c.kind), meaningOf(c.reason)
	failure := reason >= Blocked || reason != InProgress && meaningOf(c.message) >= Blocked
	switch {
	case c.status == "True" && (c.kind == "Stalled" || c.kind == "Failed" || c.kind == "InvalidSpec"):
		s.state = Failed
	case c.status == "True" && kind >= Blocked:
		s.state, s.minor = Blocked, strings.Contains(c.kind, "Warning")
	case c.status == "True" && kind == Stopped && len(wordsOf(c.kind)) == 1:
		s.state = Stopped
	case c.status == "True" && kind == InProgress && hasWord(c.kind, goodWords) && failure:
		s.state, s.minor = Blocked, true // Such as NotReady.
	case c.status == "True" && reason >= Blocked:
		s.state, s.minor = Blocked, true
	case c.status == "True" && kind == InProgress:
		// A Deployment's Progressing stays true after the rollout, with a reason that says so, and operators copy that.
		if reason != Ready {
			s.state, s.minor = InProgress, c.kind != "Reconciling"
		}
	case c.status == "True" && kind == Ready:
		s.state = Ready
	case c.status == "True" || kind >= Stopped || kind == InProgress && hasWord(c.kind, goodWords) || strings.HasPrefix(c.kind, "Un"):
	case c.status == "" && kind >= InProgress:
		s.state, s.minor = min(kind, Blocked), true
	case kind == Ready && reason == Stopped:
		s.state, s.minor = Stopped, true
	case reason >= Blocked, kind == Ready && failure, refusalTypes[c.kind] && c.status == "False" && reason != InProgress:
		s.state, s.minor = Blocked, !vitalTypes[c.kind]
	case kind == Ready && c.status != "":
		s.state, s.minor = InProgress, !vitalTypes[c.kind]
	}
	if s.state == Stopped && s.minor && !vitalTypes[c.kind] {
		s.state = Silent // A feature that is turned off.
	}
	return s
}

// fieldSign reads a phase, a flag such as ready, an error text or a count such as 1/3.
func fieldSign(part definition.Object, name string, at place) sign {
	value, words := part[name], wordsOf(name)
	s := sign{place: at, name: at.path + "." + name}
	if len(words) == 0 || name == "conditions" || hasWord(name, otherTimeNames) {
		return s
	}
	text, last := definition.At[string](value), words[len(words)-1]
	switch flag, counts := truth(value), fraction().FindStringSubmatch(text); {
	case flag == "True" && len(words) == 1 && failureWords[last]:
		s.state = Blocked
	case flag == "True" || flag == "False":
		if len(words) == 1 && (summaryTypes[strings.ToUpper(name[:1])+name[1:]] || slices.Contains([]string{"valid", "synced", "pass", "success"}, name)) {
			s.state, s.minor = map[string]State{"True": Ready, "False": InProgress}[flag], true
		}
	case counts != nil && (last == "replicas" || last == "ready"):
		if ready, wanted := count(counts[1]), count(counts[2]); *ready < *wanted {
			s.state, s.minor = InProgress, true
		}
	case text != "" && stateNames[last]:
		s.state, s.summary = meaningOf(text), !at.nested && len(words) == 1
		if s.minor = !s.summary && s.state < Blocked; !s.summary || len(wordsOf(text)) > 3 {
			s.state = min(s.state, Blocked) // A part's failure, or a sentence, is not known to be the end.
		}
	case errorNames[last] || errorNames[words[0]] && slices.Contains([]string{"message", "msg", "reason", "messages", "description"}, last):
		if text != "" || len(definition.At[definition.List](value))+len(definition.At[definition.Object](value)) > 0 {
			s.state, s.minor = Blocked, true
		}
	case !at.nested && (last == "message" || last == "reason") && meaningOf(text) >= Blocked:
		s.state, s.minor = Blocked, true
	}
	if s.state > Ready {
		s.words = strings.Join(append([]string{name + ": " + fmt.Sprint(value)}, explanations(part)...), "\n")
	}
	return s
}

// explanations returns the texts that stand beside a phase.
func explanations(part definition.Object) []string {
	var texts []string
	for _, name := range []string{"reason", "phaseReason", "failureReason", "message", "msg", "description", "error", "errorMessage", "failureMessage", "lastMessage"} {
		if text := definition.At[string](part, name); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func signsOf(object definition.Object, conditions []condition) []sign {
	var signs []sign
	var lastSuccess string
	for _, c := range conditions {
		if c.status == "True" && !c.nested && meaningOf(c.kind) == Ready {
			lastSuccess = max(lastSuccess, c.changed)
		}
	}
	for _, c := range conditions {
		if c.generation > 0 && c.generation < generationOf(object) {
			continue
		}
		// A controller that logs its conditions never takes an error back, and only adds a success after it.
		s := c.sign()
		s.minor = s.minor || strings.EqualFold(c.kind, "error") && c.changed != "" && c.changed < lastSuccess
		signs = append(signs, s)
	}
	status := object["status"]
	if text, isText := status.(string); isText {
		status = definition.Object{"status": text}
	}
	walk(status, place{path: "status"}, 0, func(part definition.Object, at place) {
		for _, name := range slices.Sorted(maps.Keys(part)) {
			signs = append(signs, fieldSign(part, name, at))
		}
	})
	return signs
}

// readConventions needs no rule. The worst sign decides, but a good summary overrules the minor ones and those about a list's items.
func readConventions(object definition.Object, conditions []condition) Reading {
	signs := signsOf(object, conditions)
	good := slices.ContainsFunc(signs, func(s sign) bool { return s.summary && s.state == Ready })
	var worst sign
	for _, s := range signs {
		if s.nested {
			// One part may rest, or fail and be tried again, while the whole goes on.
			s.minor = s.minor || s.listed || s.state < Blocked
			s.state = map[State]State{Ready: Ready, InProgress: InProgress, Blocked: Blocked, Failed: Blocked}[s.state]
		}
		if s.state > worst.state && (!good || !s.minor) {
			worst = s
		}
	}
	text := func(name string) string { return definition.At[string](object, "status", name) }
	reading := Reading{State: worst.state, Sign: worst.name, Phase: cmp.Or(text("phase"), text("state"))}
	if worst.state > Ready {
		reading.Words = secrets.PlatformWords(worst.words)
	}
	spec, status := definition.At[definition.Object](object, "spec"), definition.At[definition.Object](object, "status")
	if spec["suspend"] == true || spec["paused"] == true {
		reading.State, reading.Sign = Stopped, "spec"
	}
	if expected, ready := count(spec["replicas"]), cmp.Or(count(status["readyReplicas"]), count(status["availableReplicas"])); expected != nil && ready != nil {
		reading.Expected, reading.ReadyCount = expected, ready
	}
	return reading
}
