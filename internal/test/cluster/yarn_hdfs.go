package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// HDFS is a NameNode and a DataNode beside a YARN cluster. It is not the cluster's default file system, so its
// URLs must name the NameNode.
type HDFS struct {
	// URL is hdfs://host:port, and Endpoint the address of WebHDFS.
	URL, Endpoint string
	// Home is the path of a folder that belongs to the test's user.
	Home string

	yarn *YARNCluster
}

// HDFS returns the cluster's HDFS. The first test that asks starts it, so that the others need not wait for it.
func (y *YARNCluster) HDFS() *HDFS {
	y.t.Helper()
	h := &HDFS{
		URL: fmt.Sprintf("hdfs://localhost:%d", y.layout.HDFSPort()), Endpoint: fmt.Sprintf("http://localhost:%d", y.layout.WebHDFSPort()),
		Home: "/user/" + y.User, yarn: y,
	}
	site, err := newSite(y.layout.Dir, "")
	y.check(err)
	// Of all test processes, only one can make the folder.
	if os.Mkdir(site.path("hdfs"), 0o755) == nil {
		y.check(y.layout.startHDFS(y.t.Context(), site))
	}
	y.check(site.await(y.t.Context(), "namenode", func() error {
		status, answer, err := h.call(http.MethodGet, "/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState")
		if text := strings.ReplaceAll(string(answer), " ", ""); err == nil && (!strings.Contains(text, `"NumLiveDataNodes":1`) || !strings.Contains(text, "Operational")) {
			return fmt.Errorf("no DataNode has registered: HTTP %d", status)
		}
		return err
	}))
	h.Send(http.MethodPut, h.Home, "MKDIRS")
	return h
}

func (l yarnLayout) startHDFS(ctx context.Context, site *site) error {
	// The jars from Maven lack the web pages, whose folders the servers insist on.
	if err := site.write(map[string]string{"conf/webapps/hdfs/empty": "", "conf/webapps/datanode/empty": "", "conf/webapps/static/empty": ""}); err != nil {
		return err
	}
	const nameNode = "org.apache.hadoop.hdfs.server.namenode.NameNode"
	format := append(strings.Fields(l.JavaOptions()), "-cp", l.Classpath(), nameNode, "-format", "-nonInteractive")
	if _, err := output(exec.CommandContext(ctx, filepath.Join(javaHome(), "bin", "java"), format...)); err != nil {
		return err
	}
	return errors.Join(
		l.startJava(site, "namenode", nameNode),
		l.startJava(site, "datanode", "org.apache.hadoop.hdfs.server.datanode.DataNode", fmt.Sprintf("-Dfs.defaultFS=hdfs://localhost:%d", l.HDFSPort())),
	)
}

func (h *HDFS) call(method, path string) (int, []byte, error) {
	return h.yarn.api.callAt(yarnManager{Web: h.yarn.layout.WebHDFSPort()}, method, path, "")
}

// Send runs a WebHDFS operation as the test's user, and expects success. Parameters may follow the operation's name.
func (h *HDFS) Send(method, path, operation string) string {
	h.yarn.t.Helper()
	status, answer, err := h.call(method, "/webhdfs/v1"+path+"?op="+operation)
	h.yarn.check(err)
	if status != http.StatusOK {
		h.yarn.t.Fatalf("%s of %s: HTTP %d: %s", operation, path, status, answer)
	}
	return string(answer)
}

// Files returns the paths of all files under a folder, in order. The folder need not exist.
func (h *HDFS) Files(dir string) []string {
	h.yarn.t.Helper()
	status, answer, err := h.call(http.MethodGet, "/webhdfs/v1"+dir+"?op=LISTSTATUS")
	h.yarn.check(err)
	if status != http.StatusOK && status != http.StatusNotFound {
		h.yarn.t.Fatalf("listing %s: HTTP %d: %s", dir, status, answer)
	}
	var list struct {
		FileStatuses struct {
			FileStatus []struct{ PathSuffix, Type string }
		}
	}
	h.yarn.check(json.Unmarshal(answer, &list))
	var files []string
	for _, entry := range list.FileStatuses.FileStatus {
		if path := dir + "/" + entry.PathSuffix; entry.Type == "DIRECTORY" {
			files = append(files, h.Files(path)...)
		} else {
			files = append(files, path)
		}
	}
	return files
}

// Put copies local files into a new folder with Hadoop's own client, and returns the folder's URL.
func (h *HDFS) Put(dir string, files ...string) string {
	h.yarn.t.Helper()
	h.Send(http.MethodPut, dir, "MKDIRS")
	layout := h.yarn.layout
	args := slices.Concat(strings.Fields(layout.JavaOptions()), []string{"-cp", layout.Classpath(), "org.apache.hadoop.fs.FsShell", "-put"}, files, []string{h.URL + dir})
	_, err := output(exec.CommandContext(h.yarn.t.Context(), filepath.Join(javaHome(), "bin", "java"), args...))
	h.yarn.check(err)
	return h.URL + dir
}
