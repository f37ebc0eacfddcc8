package hadoopconf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReadHDFS(t *testing.T) {
	for properties, want := range map[string]HDFS{
		"fs.defaultFS=file:///": {},
		"fs.defaultFS=hdfs://nn:8020 dfs.namenode.http-address=0.0.0.0:50070": {"nn:8020", []string{"http://nn:50070"}},
		"fs.defaultFS=hdfs://prod dfs.http.policy=HTTPS_ONLY dfs.ha.namenodes.prod=a,b dfs.namenode.https-address.prod.a=one:1 dfs.namenode.rpc-address.prod.b=two:8020": {
			"prod", []string{"https://one:1", "https://two:9871"},
		},
	} {
		var site strings.Builder
		for property := range strings.FieldsSeq(properties) {
			name, value, _ := strings.Cut(property, "=")
			site.WriteString("<property><name>" + name + "</name><value>" + value + "</value></property>")
		}
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "hdfs-site.xml"), []byte("<configuration>"+site.String()+"</configuration>"), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadHDFS(dir, ""); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%s: got %+v, %v", properties, got, err)
		}
	}
}
