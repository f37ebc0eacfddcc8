package yarnapi

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestKerberosFilesAreMergedAsMITDoes(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"krb5.conf": "includedir DIR/d/\n[logging]\n default = FILE:/var/log/krb5libs.log\n[libdefaults]\n dns_lookup_realm = false\n ticket_lifetime = 24h\n" +
			" renew_lifetime = 7d\n forwardable = on\n rdns = false\n dns_canonicalize_hostname = fallback\n qualify_shortname = \"\"\n" +
			" default_tkt_enctypes = DEFAULT -rc4\n default_realm = LATER\n[realms]\n# EXAMPLE.COM = {\n# }\n[domain_realm]\n",
		"d/site":             "[libdefaults]\ndefault_realm = CORP\n[realms]\nCORP = {\n kdc = kdc.corp\n auth_to_local = RULE:[1:$1](a{2})\n}\n[domain_realm]\n.corp = CORP\n",
		"d/old.conf.rpmsave": "[libdefaults]\ndefault_realm = OLD\n",
		"loop":               "include DIR/loop\n",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "DIR", dir)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, err := loadKerberosConfig([]string{dir + "/absent", dir + "/krb5.conf"})
	if err != nil {
		t.Fatal(err)
	}
	want := []any{"CORP", true, true, []string{"kdc.corp:88"}, "CORP"}
	if diff := cmp.Diff(want, []any{
		got.LibDefaults.DefaultRealm, got.LibDefaults.Forwardable, len(got.LibDefaults.DefaultTktEnctypeIDs) > 0, got.Realms[0].KDC, got.ResolveRealm("rm.corp"),
	}); diff != "" {
		t.Error(diff)
	}
	for name, words := range map[string]string{"absent": "no such file", "loop": "include each other"} {
		if _, err := loadKerberosConfig([]string{filepath.Join(dir, name)}); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
