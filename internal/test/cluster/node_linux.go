package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

const cgroupMount = "/sys/fs/cgroup"

// isolateNode keeps a kubelet and its container runtime from changing the host, or meeting those of another run.
func isolateNode(s *site) error {
	// No setting moves these.
	for _, dir := range []string{"/run/containerd", "/run/netns", "/var/lib/cni", "/var/lib/kubelet", "/var/log/containers"} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, ""); err != nil {
			return fmt.Errorf("covering %s: %w", dir, err)
		}
	}
	// The kubelet sets these for the whole machine unless it finds the values it wants.
	for setting, wanted := range map[string]string{
		"vm/overcommit_memory":      "1",
		"vm/panic_on_oom":           "0",
		"kernel/panic":              "10",
		"kernel/panic_on_oops":      "1",
		"kernel/keys/root_maxkeys":  "1000000",
		"kernel/keys/root_maxbytes": "25000000",
	} {
		decoy := filepath.Join("sysctl", setting)
		if err := s.write(map[string]string{decoy: wanted}); err != nil {
			return err
		}
		if err := syscall.Mount(s.path(decoy), filepath.Join("/proc/sys", setting), "", syscall.MS_BIND, ""); err != nil {
			return fmt.Errorf("covering %s: %w", setting, err)
		}
	}
	return makeCgroup(s.cgroup)
}

// cgroupHierarchies lists the one hierarchy of cgroup v2, or that of each v1 controller.
func cgroupHierarchies() []string {
	if _, err := os.Stat(filepath.Join(cgroupMount, "cgroup.procs")); err == nil {
		return []string{cgroupMount}
	}
	roots, _ := filepath.Glob(filepath.Join(cgroupMount, "*", "cgroup.procs"))
	for i, procs := range roots {
		roots[i] = filepath.Dir(procs)
	}
	return roots
}

func makeCgroup(name string) error {
	for _, root := range cgroupHierarchies() {
		if err := os.MkdirAll(filepath.Join(root, name), 0o755); err != nil {
			return err
		}
		// A new v1 cpuset starts with no processor and no memory.
		for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
			if all, err := os.ReadFile(filepath.Join(root, file)); err == nil {
				if err := os.WriteFile(filepath.Join(root, name, file), all, 0o644); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func removeCgroup(name string) error {
	var groups []string
	for _, root := range cgroupHierarchies() {
		_ = filepath.WalkDir(filepath.Join(root, name), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				groups = append(groups, path)
			}
			return nil
		})
	}
	deadline := time.Now().Add(10 * time.Second)
	for _, group := range slices.Backward(groups) {
		err := os.Remove(group)
		for errors.Is(err, syscall.EBUSY) && time.Now().Before(deadline) { // Killed processes take a moment to leave.
			time.Sleep(50 * time.Millisecond)
			err = os.Remove(group)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
