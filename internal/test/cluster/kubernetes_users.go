package cluster

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
)

// KubeUser is someone the provider can sign in as.
type KubeUser struct {
	User, Token string
	// Kubeconfig is the path of a file for this user. Its context's namespace is "default".
	Kubeconfig string
}

// ProviderBlock configures the provider for this user.
func (u KubeUser) ProviderBlock() string {
	return fmt.Sprintf("provider \"appdeploy\" {\n  kubernetes = { config_path = %q }\n}\n", u.Kubeconfig)
}

// RestrictedUser makes a service account whose rights are a Role in the namespace, with rules given as YAML:
//
//	[{apiGroups: [apps], resources: [deployments], verbs: [get, patch]}]
func (k *Kube) RestrictedUser(rules string) KubeUser {
	k.t.Helper()
	name := fmt.Sprintf("restricted-%d", len(k.users))
	metadata := "metadata: {name: " + name + "}\n"
	accounts := "/api/v1/namespaces/" + k.Namespace + "/serviceaccounts"
	rbac := "/apis/rbac.authorization.k8s.io/v1/namespaces/" + k.Namespace
	k.Send(http.MethodPost, accounts, metadata)
	k.Send(http.MethodPost, rbac+"/roles", metadata+"rules: "+rules)
	k.Send(http.MethodPost, rbac+"/rolebindings", metadata+fmt.Sprintf(
		"roleRef: {kind: Role, name: %[1]s}\nsubjects: [{kind: ServiceAccount, name: %[1]s}]", name))
	var issued struct{ Status struct{ Token string } }
	k.check(k.api.send(http.MethodPost, accounts+"/"+name+"/token", "spec: {expirationSeconds: 86400}", &issued))
	return k.addUser("system:serviceaccount:"+k.Namespace+":"+name, issued.Status.Token)
}

// ClientCertificate signs the test's administrator in by certificate.
func (k *Kube) ClientCertificate() KeyPair {
	k.t.Helper()
	caKey, err := os.ReadFile(filepath.Join(k.api.dir, "ca.key"))
	k.check(err)
	pair, err := issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: k.User, Organization: []string{"system:masters"}},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, &KeyPair{k.CACertificate, string(caKey)})
	k.check(err)
	return pair
}

func (k *Kube) addUser(name, token string) KubeUser {
	k.t.Helper()
	k.users = append(k.users, name)
	return KubeUser{User: name, Token: token, Kubeconfig: k.saveKubeconfig(token, "default")}
}

func (k *Kube) saveKubeconfig(token, namespace string) string {
	k.t.Helper()
	file, err := os.CreateTemp(filepath.Join(k.api.dir, "users"), "kubeconfig-")
	k.check(err)
	_, err = file.WriteString(kubeconfig(k.api.dir, token, namespace))
	k.check(errors.Join(err, file.Close()))
	return file.Name()
}
