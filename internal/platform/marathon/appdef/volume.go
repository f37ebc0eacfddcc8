package appdef

import (
	"cmp"
	"slices"
	"strings"

	"terraform-provider-appdeploy/internal/definition"
)

// volumeKinds are the keys that tell the kinds of volume apart, in the order in which Marathon tries them.
var volumeKinds = []string{"persistent", "external", "secret", "hostPath"}

// volumesOf returns the volumes of one kind, such as "persistent".
func volumesOf(tree object, kind string) []object {
	return slices.DeleteFunc(definition.Objects(tree, "container", "volumes"), func(volume object) bool { return volume[kind] == nil })
}

// IsResident reports whether an app keeps data in persistent volumes on its agents.
func IsResident(tree definition.Object) bool {
	return len(volumesOf(tree, "persistent")) > 0
}

// translateVolumes leaves each volume with the keys of the first kind that it fits.
func (r *reader) translateVolumes(tree object) {
	for i, volume := range definition.Objects(tree, "container", "volumes") {
		path := definition.Fields("container", "volumes").Index(i)
		first := slices.IndexFunc(volumeKinds, func(kind string) bool { return volume[kind] != nil })
		for _, other := range volumeKinds[first+1:] {
			r.discard(volume, path.Field(other), nil)
		}
		if volume["secret"] != nil {
			r.discard(volume, path.Field("mode"), "RO")
		}
		if persistent := definition.At[object](volume, "persistent"); persistent["type"] == defaultDiskType(persistent) {
			delete(persistent, "type")
		}
	}
}

func defaultDiskType(persistent object) string {
	if persistent["profileName"] != nil {
		return "mount"
	}
	return "root"
}

func (r *reader) validateVolumes(tree object) {
	for i, volume := range definition.Objects(tree, "container", "volumes") {
		path := definition.Fields("container", "volumes").Index(i)
		switch external := definition.At[object](volume, "external"); {
		case volume["secret"] != nil:
		case volume["mode"] == nil:
			r.Refuse(path.Field("mode"), `is required: "RO" or "RW"`)
		case volume["persistent"] != nil:
			r.validatePersistent(volume, path)
		case external["provider"] == "dvdi" && external["shared"] != true && intAt(tree, "instances") > 1:
			r.Refuse(definition.Fields("instances"), "is limited to 1 with an external volume that is not shared")
		case external == nil && volume["hostPath"] == nil:
			r.Refuse(path.Field("hostPath"), "is required, unless the volume is persistent, external or a secret")
		}
	}
}

// validatePersistent must catch every fault at plan: a changed volume deletes the app before the server sees the new one.
func (r *reader) validatePersistent(volume object, path definition.Path) {
	persistent, at := definition.At[object](volume, "persistent"), path.Field("persistent")
	diskType := cmp.Or(definition.At[string](persistent, "type"), defaultDiskType(persistent))
	switch name := definition.At[string](volume, "containerPath"); {
	case strings.Contains(name, "/"), name == ".", name == "..":
		r.Refuse(path.Field("containerPath"), "of a persistent volume must be one name, without a slash")
	case volume["mode"] == "RO":
		r.Refuse(path.Field("mode"), `of a persistent volume must be "RW"`)
	case intAt(persistent, "size") == 0:
		r.Refuse(at.Field("size"), "must be at least 1")
	case persistent["constraints"] != nil && diskType == "root":
		r.Refuse(at.Field("constraints"), `need a volume of type "path" or "mount"`)
	case persistent["maxSize"] != nil && diskType != "mount":
		r.Refuse(at.Field("maxSize"), `needs a volume of type "mount"`)
	case persistent["maxSize"] != nil && intAt(persistent, "maxSize") <= intAt(persistent, "size"):
		r.Refuse(at.Field("maxSize"), "must be larger than size")
	}
}
