package cluster

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

// YARNKerberos is how a user of a cluster with Kerberos signs in.
type YARNKerberos struct {
	Principal, KeytabPath, CCachePath, ConfigPath string
}

// Kerberos returns the test user's keytab, and a ticket cache that kinit has just filled.
func (y *YARNCluster) Kerberos() YARNKerberos {
	y.t.Helper()
	signIn := YARNKerberos{
		Principal:  y.User + "@" + y.layout.Realm(),
		KeytabPath: y.layout.keytab(y.User),
		CCachePath: filepath.Join(y.t.TempDir(), "tickets"),
		ConfigPath: y.layout.krb5Conf(),
	}
	_, err := output(y.layout.kerberosCommand(context.Background(), "/usr/bin/kinit", "-k", "-t", signIn.KeytabPath, "-c", signIn.CCachePath, signIn.Principal))
	y.check(err)
	return signIn
}

func (l yarnLayout) keytab(name string) string { return filepath.Join(l.Dir, "kdc", name+".keytab") }

func (l yarnLayout) kerberosCommand(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = append(os.Environ(), "KRB5_CONFIG="+l.krb5Conf(), "KRB5_KDC_PROFILE="+l.krb5Conf())
	return cmd
}

func (l yarnLayout) startKDC(ctx context.Context, site *site) error {
	if err := os.MkdirAll(site.path("kdc"), 0o700); err != nil {
		return err
	}
	if _, err := output(l.kerberosCommand(ctx, "kdb5_util", "create", "-s", "-P", "for tests only")); err != nil {
		return err
	}
	if err := l.addPrincipal(ctx, "HTTP/localhost", l.keytab("http")); err != nil {
		return err
	}
	if err := site.daemon("kdc", l.kerberosCommand(ctx, "krb5kdc", "-n")); err != nil {
		return err
	}
	return site.await(ctx, "kdc", func() error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", l.KDCPort()))
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

func (l yarnLayout) addPrincipal(ctx context.Context, name, keytabPath string) error {
	if _, err := output(l.kerberosCommand(ctx, "kadmin.local", "add_principal", "-randkey", "+requires_preauth", name)); err != nil {
		return err
	}
	_, err := output(l.kerberosCommand(ctx, "kadmin.local", "ktadd", "-k", keytabPath, name))
	return err
}

// enroll makes a principal for a user, and signs in as it.
func (l yarnLayout) enroll(user string) (*client.Client, error) {
	if err := l.addPrincipal(context.Background(), user, l.keytab(user)); err != nil {
		return nil, err
	}
	keys, err := keytab.Load(l.keytab(user))
	if err != nil {
		return nil, err
	}
	realms, err := config.Load(l.krb5Conf())
	if err != nil {
		return nil, err
	}
	return client.NewWithKeytab(user, l.Realm(), keys, realms, client.DisablePAFXFAST(true)), nil
}
