package hadoopconf

import (
	"cmp"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"path/filepath"
	"strings"
)

// HDFS is what a configuration directory says of the cluster's file system.
type HDFS struct {
	// NameNode is the host part of the default file system's URL, and empty if that is not HDFS.
	NameNode string
	// Endpoints are the base URLs of WebHDFS, one for each NameNode.
	Endpoints []string
}

// ReadHDFS reads core-site.xml and hdfs-site.xml in dir. nameNode picks a file system other than the default one.
func ReadHDFS(dir, nameNode string) (HDFS, error) {
	site := site{values: map[string]string{}, final: map[string]bool{}}
	for _, name := range []string{"core-site.xml", "hdfs-site.xml"} {
		if err := site.load(filepath.Join(dir, name), 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return HDFS{}, err
		}
	}
	hdfs := HDFS{NameNode: nameNode}
	if defaultFS, err := url.Parse(site.get("fs.defaultFS")); err == nil && defaultFS.Scheme == "hdfs" && nameNode == "" {
		hdfs.NameNode = defaultFS.Host
	}
	scheme, defaultPort := "http", "9870"
	if strings.EqualFold(site.get("dfs.http.policy"), "HTTPS_ONLY") {
		scheme, defaultPort = "https", "9871"
	}
	suffixes := []string{""}
	if ids := strings.FieldsFunc(site.get("dfs.ha.namenodes."+hdfs.NameNode), func(r rune) bool { return r == ',' || r == ' ' }); len(ids) > 0 {
		suffixes = nil
		for _, id := range ids {
			suffixes = append(suffixes, "."+hdfs.NameNode+"."+id)
		}
	}
	for _, suffix := range suffixes {
		host, port := splitAddress(site.get("dfs.namenode." + scheme + "-address" + suffix))
		if !isReachable(host) {
			host, _ = splitAddress(cmp.Or(site.get("dfs.namenode.rpc-address"+suffix), hdfs.NameNode))
		}
		if isReachable(host) {
			hdfs.Endpoints = append(hdfs.Endpoints, scheme+"://"+net.JoinHostPort(host, cmp.Or(port, defaultPort)))
		}
	}
	return hdfs, nil
}
