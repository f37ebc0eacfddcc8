package launcher

import (
	"strconv"
	"strings"

	"terraform-provider-appdeploy/internal/lazyregexp"
)

var (
	// The key tells a size from a time: "10m" is either.
	sizeSetting = lazyregexp.New(`^(spark\..*([mM]emory(Overhead)?|[sS]ize|Bytes|\.buffer(\.max)?)|(jobmanager|taskmanager)\.memory\..*(size|min|max))$`)
	timeSetting = lazyregexp.New(`^(spark|execution|restart-strategy|heartbeat|pekko|slot|pipeline)\..*([iI]nterval|[tT]imeout|delay|pause|backoff)$`)
	// Spark reads a bare number as MiB at these keys.
	mebibyteSetting = lazyregexp.New(`^spark\.(driver|executor)\.memory(Overhead)?$`)
	countSetting    = lazyregexp.New(`^(spark\.(driver|executor)\.(memory(Overhead)?|cores|instances)|(job|task)manager\.memory\..*size|parallelism\.default|taskmanager\.numberOfTaskSlots)$`)

	quantity = lazyregexp.New(`^(\d{1,9}) ?([a-z]+)$`)

	sizeUnits = []unit{{1 << 30, []string{"g", "gb"}}, {1 << 20, []string{"m", "mb"}}, {1 << 10, []string{"k", "kb"}}, {1, []string{"b"}}}
	timeUnits = []unit{{3_600_000, []string{"h"}}, {60_000, []string{"min", "m"}}, {1000, []string{"s"}}, {1, []string{"ms"}}}
)

// unit has spellings that both engines accept. The first is the one that is kept.
type unit struct {
	factor    int64
	spellings []string
}

func parseQuantity(value string, units []unit) (int64, bool) {
	match := quantity().FindStringSubmatch(strings.ToLower(strings.TrimSpace(value)))
	if match == nil {
		return 0, false
	}
	count, _ := strconv.ParseInt(match[1], 10, 64) // Nine digits fit.
	for _, unit := range units {
		for _, spelling := range unit.spellings {
			if spelling == match[2] {
				return count * unit.factor, true
			}
		}
	}
	return 0, false
}

// canonicalSetting writes a size or a time in the largest unit that holds it whole.
func canonicalSetting(key, value string) string {
	var units []unit
	switch {
	case sizeSetting().MatchString(key):
		units = sizeUnits
	case timeSetting().MatchString(key):
		units = timeUnits
	}
	if _, err := strconv.ParseUint(value, 10, 32); err == nil && mebibyteSetting().MatchString(key) {
		value += "m"
	}
	amount, parsed := parseQuantity(value, units)
	for _, unit := range units {
		if parsed && amount%unit.factor == 0 {
			return strconv.FormatInt(amount/unit.factor, 10) + unit.spellings[0]
		}
	}
	return value
}

// Mebibytes reads a size of a normalized Conf. It returns fallback for an absent key, and 0 for a value that is no size.
func (j Job) Mebibytes(key string, fallback int64) int64 {
	value, set := j.Conf[key]
	if !set {
		return fallback
	}
	size, _ := parseQuantity(canonicalSetting(key, value), sizeUnits)
	return size >> 20
}

// Count reads a whole number of Conf. It returns fallback for an absent key, and 0 for a value that is no number.
func (j Job) Count(key string, fallback int) int {
	value, set := j.Conf[key]
	if !set {
		return fallback
	}
	count, _ := strconv.Atoi(value)
	return count
}
