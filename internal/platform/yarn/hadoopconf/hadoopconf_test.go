package hadoopconf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func configuration(properties ...string) string {
	text := "<configuration>"
	for _, property := range properties {
		name, value, _ := strings.Cut(property, "=")
		text += fmt.Sprintf("<property><name>%s</name><value>\n %s\n</value></property>", name, value)
	}
	return text + "</configuration>"
}

func directory(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestRead(t *testing.T) {
	t.Setenv("RM_HOST", "from-env")
	for name, test := range map[string]struct {
		files map[string]string
		want  Cluster
	}{
		"a host name alone": {
			map[string]string{"yarn-site.xml": configuration("yarn.resourcemanager.hostname=rm")},
			Cluster{Endpoints: []string{"http://rm:8088"}},
		},
		"high availability": {
			map[string]string{"yarn-site.xml": configuration("yarn.resourcemanager.ha.enabled=true", "yarn.resourcemanager.ha.rm-ids=a, b",
				"yarn.resourcemanager.hostname.a=one", "yarn.resourcemanager.webapp.address.b=two:9000")},
			Cluster{Endpoints: []string{"http://one:8088", "http://two:9000"}},
		},
		"TLS and Kerberos": {
			map[string]string{
				"core-site.xml": configuration("hadoop.http.authentication.type=kerberos"),
				"yarn-site.xml": configuration("yarn.http.policy=HTTPS_ONLY", "yarn.resourcemanager.hostname=rm"),
			},
			Cluster{Endpoints: []string{"https://rm:8090"}, Kerberos: true},
		},
		"an address to listen on keeps its port": {
			map[string]string{"yarn-site.xml": configuration("yarn.resourcemanager.webapp.address=0.0.0.0:81", "yarn.resourcemanager.address=rm:8032")},
			Cluster{Endpoints: []string{"http://rm:81"}},
		},
		"variables": {
			map[string]string{"yarn-site.xml": configuration("yarn.resourcemanager.webapp.address=${host}:${env.UNSET_PORT:-82}", "host=${env.RM_HOST}")},
			Cluster{Endpoints: []string{"http://from-env:82"}},
		},
		"an included final property": {
			map[string]string{
				"yarn-site.xml": "\ufeff" + `<?xml version="1.0" encoding="ISO-8859-1"?><configuration xmlns:xi="http://www.w3.org/2001/XInclude">
					<xi:include href="absent.xml"><xi:fallback/></xi:include><xi:include href="hosts.xml"/>
					<property name="yarn.resourcemanager.hostname" value="late"/></configuration>`,
				"hosts.xml": `<configuration><property name="yarn.resourcemanager.hostname" value="early" final="true"/></configuration>`,
			},
			Cluster{Endpoints: []string{"http://early:8088"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Read(directory(t, test.files))
			if diff := cmp.Diff(test.want, got); err != nil || diff != "" {
				t.Errorf("error %v, difference:\n%s", err, diff)
			}
		})
	}
}

func TestReadNeverGuesses(t *testing.T) {
	for content, want := range map[string]string{
		configuration(): "names a host",
		configuration("yarn.resourcemanager.hostname=${yarn.resourcemanager.hostname}"): "names a host",
		"<configuration><property>":                                      "syntax error",
		`<configuration><include href="yarn-site.xml"/></configuration>`: "includes itself",
	} {
		_, err := Read(directory(t, map[string]string{"yarn-site.xml": content}))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "yarn-site.xml") {
			t.Errorf("%s: got %v, want the file's name and %q", content, err, want)
		}
	}
}
