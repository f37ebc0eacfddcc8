package appdef

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
)

var idSegment = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)

// ResolveID makes the id of an app or group absolute, against the group it is written in.
func ResolveID(group, id string) string {
	if strings.HasPrefix(id, "/") {
		return path.Clean(id)
	}
	return path.Join("/", group, id)
}

func Segments(id string) []string {
	return strings.FieldsFunc(id, func(r rune) bool { return r == '/' })
}

// InGroup reports whether an absolute id lies below a group, at any depth.
func InGroup(id, group string) bool {
	return strings.HasPrefix(id, strings.TrimSuffix(group, "/")+"/")
}

func checkID(written string) error {
	for _, segment := range Segments(written) {
		if segment != "." && segment != ".." && !idSegment.MatchString(segment) {
			return errors.New("may hold only lower-case letters, digits, and inner hyphens and dots, between slashes")
		}
	}
	return nil
}

// CheckPodID says why no pod can have this absolute id.
func CheckPodID(id string) error {
	if id == "/" {
		return errors.New("must name a pod, not the root group")
	}
	return checkID(id)
}

// CheckAppID says why no app can have this absolute id. Some such ids name other parts of the API.
func CheckAppID(id string) error {
	if id == "/" {
		return errors.New("must name an app, not the root group")
	}
	if slices.Contains([]string{"restart", "tasks", "versions"}, path.Base(id)) {
		return errors.New("must not end in restart, tasks or versions, which are reserved")
	}
	return checkID(id)
}
