package appdef

import (
	"fmt"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

// Version is a Marathon release as major*1e6 + minor*1e3 + patch, so that later ones are greater. Zero is unknown.
type Version int

const (
	v0_15 = 15_000
	v1_0  = 1_000_000
	v1_2  = 1_002_000
	v1_4  = 1_004_000
	v1_5  = 1_005_000
	v1_6  = 1_006_000
	v1_8  = 1_008_000
	v1_9  = 1_009_000
	v1_10 = 1_010_000
	v1_12 = 1_012_000

	lastPatch = 999
)

// ParseVersion reads a version such as "1.8.244" or "v1.4.0-RC7", and gives zero for anything else.
func ParseVersion(text string) Version {
	var major, minor, patch Version
	if parts, _ := fmt.Sscanf(strings.TrimPrefix(text, "v"), "%d.%d.%d", &major, &minor, &patch); parts < 2 {
		return 0
	}
	return major*1_000_000 + minor*1_000 + min(patch, lastPatch)
}

// before is false for an unknown version, which is taken for a recent one.
func (v Version) before(other Version) bool { return v != 0 && v < other }

// versionMarkers are keys that a server prints in every app from the release first on, newest first. A server that
// prints one, and none above it, is taken for the release latest.
var versionMarkers = []struct {
	key           string
	first, latest Version
}{
	{"resourceLimits", v1_10, v1_10},
	{"role", v1_9, v1_10},
	{"networks", v1_5, v1_8},
	{"killSelection", v1_4, v1_4 + lastPatch},
	{"portDefinitions", v1_0, v1_2},
}

// versionOf infers a server's version from an app that it printed, for a server that reports none or too low a one.
func versionOf(printed definition.Object, reported Version) Version {
	for _, marker := range versionMarkers {
		if printed[marker.key] == nil {
			continue
		}
		if reported == 0 {
			return marker.latest
		}
		return max(reported, marker.first)
	}
	if reported == 0 {
		return v0_15 + lastPatch
	}
	return reported
}
