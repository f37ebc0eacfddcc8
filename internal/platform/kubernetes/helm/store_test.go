package helm

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeChart(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

const plainChart = "{apiVersion: v2, name: shop, version: 1.0.0}"

func TestChooseVersion(t *testing.T) {
	versions := []string{"1.9.0", "v1.10.0", "2.0.0-rc.1", "latest", "0.3.0+build"}
	for wanted, want := range map[string]string{
		"": "v1.10.0", "~1.9": "1.9.0", "1.10.0": "v1.10.0", ">=2.0.0-0": "2.0.0-rc.1", "0.3.0": "0.3.0+build",
	} {
		if chosen, err := chooseVersion(versions, wanted); err != nil || versions[chosen] != want {
			t.Errorf("%q chose %s, %v; want %s", wanted, versions[chosen], err, want)
		}
	}
}

func TestUnusableCharts(t *testing.T) {
	for want, reference := range map[string]Reference{
		"helm dependency build": {Chart: writeChart(t, map[string]string{"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{name: b}]}"})},
		"library chart":         {Chart: writeChart(t, map[string]string{"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0, type: library}"})},
		"Chart.yaml":            {Chart: t.TempDir()},
		"no chart archive":      {Chart: writeChart(t, map[string]string{"a.tgz": "<html>"}) + "/a.tgz"},
		"set repository":        {Chart: "bitnami/redis"},
		"s3:// is not":          {Chart: "redis", Repository: "s3://charts"},
	} {
		_, err := new(Store).Find(t.Context(), reference)
		expectError(t, err, want)
	}
}

func TestDownloads(t *testing.T) {
	folder, err := openFolder(writeChart(t, map[string]string{"Chart.yaml": plainChart}))
	if err != nil {
		t.Fatal(err)
	}
	archive, downloads := compress(folder.packed), 0
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if downloads++; r.Header.Get("Authorization") != "" {
			t.Error("the repository's password went to another server")
		}
		_, _ = w.Write(archive)
	}))
	defer elsewhere.Close()
	repository := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != "hunter22":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/moved.tgz":
			http.Redirect(w, r, elsewhere.URL, http.StatusFound)
		case r.URL.Path == "/huge.tgz":
			_, _ = w.Write(make([]byte, maxArchiveBytes+1))
		default:
			_, _ = fmt.Fprintf(w, `entries: {shop: [{version: 1.0.0, urls: [%q], digest: %s}], moved: [{version: 1.0.0, urls: [moved.tgz]}],
  huge: [{version: 1.0.0, urls: [huge.tgz]}], forged: [{version: 1.0.0, urls: [moved.tgz], digest: "%064d"}]}`, elsewhere.URL, digestOf(archive)[7:], 1)
		}
	}))
	defer repository.Close()
	cache := t.TempDir()
	find := func(name string) error {
		_, err := (&Store{Folder: cache}).Find(t.Context(), Reference{Chart: name, Repository: strings.Replace(repository.URL, "://", "://reader:hunter22@", 1)})
		if err != nil && strings.Contains(err.Error(), "hunter22") {
			t.Errorf("the error shows the password: %v", err)
		}
		return err
	}
	for i, want := range []int{1, 1, 2} {
		if i == 2 { // A damaged file in the cache is downloaded again.
			_ = os.WriteFile(filepath.Join(cache, "charts", digestOf(archive)[7:]), compress(nil), 0o600)
		}
		if err := find("shop"); err != nil || downloads != want {
			t.Errorf("run %d: %d downloads and %v, want %d", i, downloads, err, want)
		}
	}
	if err := find("moved"); err != nil {
		t.Error(err)
	}
	expectError(t, find("huge"), "limit of 32 MiB")
	expectError(t, find("forged"), "its server announced")
	expectError(t, find("absent"), `no chart named "absent"`)
}

func TestAccessGoesByWholeSegments(t *testing.T) {
	entries := []Access{{URL: "https://charts.example.com"}, {URL: "https://charts.example.com/team/"}}
	for address, want := range map[string]string{
		"https://charts.example.com/team":   entries[1].URL,
		"https://charts.example.com/teams":  entries[0].URL,
		"https://charts.example.com.test/a": "",
		"http://charts.example.com/team":    "",
	} {
		if got := accessTo(address, entries, withoutUser).URL; got != want {
			t.Errorf("%s gets the entry %q, want %q", address, got, want)
		}
	}
}
