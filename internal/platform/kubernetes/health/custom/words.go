package custom

import (
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/lazyregexp"
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// The words from which controllers make phases, reasons and the types of conditions.
var (
	failureWords = setOf(`fail fails failed failure failures faulted fault faulty error errors errored err degraded stalled stuck invalid
		unhealthy broken rejected denied refused forbidden unauthorized aborted canceled cancelled exceeded timeout timedout expired
		crash crashed crashing backoff conflict conflicted conflicts conflicting violation violations violated noncompliant blocked
		unreachable unrecoverable unschedulable unsupported unresolved unsuccessful unable cannot lost dead fatal critical red
		misconfigured incompatible insufficient inconclusive corrupt corrupted disconnected offline impaired problem problems
		exception failing bad mismatch revoked unstable notfound`)
	// finalWords are the failures that a controller does not go back on by itself.
	finalWords = setOf(`failed stalled aborted canceled cancelled unrecoverable fatal`)
	// unreadyWords say that something is not there yet, which is normal for a while.
	unreadyWords = setOf(`unready unavailable notready missing incomplete outdated outofsync unsynced unbound unknown partial partially`)
	goodWords    = setOf(`ready available healthy running active succeeded success successful successfully complete completed finished done
		synced synchronized sync reconciled accepted admitted programmed established bound valid validated compliant deployed installed
		provisioned configured initialized resolved connected applied approved issued registered online serving stable ok green normal up
		found reachable passed operational`)
	// busyWords are those that mean work under way and do not end in "ing", as all others do.
	busyWords = setOf(`progress new init queued submitted requested wait retry`)
	// restingWords end in "ing" and mean no work under way.
	restingWords = setOf(`running serving listening monitoring watching streaming replicating working passing routing logging
		existing matching binding string nothing scheduling processing`)
	stopWords = setOf(`suspend suspended pause paused stop stopped halted hibernate hibernated hibernation disabled shutdown`)
	negations = setOf(`no not non without never`)
)

var wordPattern = lazyregexp.New(`[A-Z]?[a-z]+|[A-Z]+`)

// wordsOf splits CamelCase, SNAKE_CASE and sentences alike.
func wordsOf(text string) []string {
	const maxBytes = 200
	text = text[:min(len(text), maxBytes)]
	var words []string
	spans := wordPattern().FindAllStringIndex(text, -1)
	for i, span := range spans {
		// In APIError the capitals take the first letter of the next word.
		if i+1 < len(spans) && spans[i+1][0] == span[1] && text[span[1]] >= 'a' {
			span[1]--
			spans[i+1][0]--
		}
		words = append(words, strings.ToLower(text[span[0]:span[1]]))
	}
	return words
}

func hasWord(text string, set map[string]bool) bool {
	return slices.ContainsFunc(wordsOf(text), func(word string) bool { return set[word] })
}

// meaningOf reads a phase, a reason or the type of a condition. NotFound is a failure, NotReady is none yet, and NoErrors is good.
func meaningOf(text string) State {
	words, meaning, negated := wordsOf(text), Silent, false
	for i, word := range words {
		state := Silent
		switch next := strings.Join(words[i:min(i+2, len(words))], " "); {
		case negations[word]:
			negated = true
		case next == "failing over" || next == "fail over" || next == "out of":
			state = InProgress
		case failureWords[word] && negated:
			state = Ready
		case finalWords[word]:
			state = Failed
		case failureWords[word], next == "timed out", next == "rolled back", word == "warning" && !negated,
			negated && slices.Contains([]string{"found", "valid", "compliant", "allowed", "permitted", "supported"}, word):
			state = Blocked
		case unreadyWords[word], goodWords[word] && negated:
			state = InProgress
		case negated:
		case stopWords[word]:
			state = Stopped
		case goodWords[word]:
			state = Ready
		case busyWords[word] && (word != "new" || len(words) == 1), isBusy(word, words):
			state = InProgress
		}
		meaning = max(meaning, state)
	}
	return meaning
}

// isBusy takes Scaling for work under way, but not ScalingActive, where the word only names what is active.
func isBusy(word string, words []string) bool {
	alone := len(words) == 1 && (word == "scheduling" || word == "processing")
	return alone || strings.HasSuffix(word, "ing") && !restingWords[word] && (word == "waiting" || word == words[0] && len(words) > 2 || !goodWords[words[len(words)-1]])
}
