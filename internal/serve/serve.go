// Package serve connects a provider to Terraform, as tf6server.Serve does, but with a cheaper key.
//
// Both sides of that connection sign in with a certificate that they make at each start. go-plugin makes a P-521 key,
// whose signatures take a twelfth of a small plan's time. A P-256 key costs next to nothing.
package serve

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"google.golang.org/grpc"
)

// These are tf6server's, which does not export them. Terraform's plugin protocol 6 fixes the handshake.
var handshake = plugin.HandshakeConfig{
	ProtocolVersion:  6,
	MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
	MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
}

const maxMessageBytes = 256 << 20

// Provider returns when Terraform is done with the provider.
func Provider(address string, server func() tfprotov6.ProviderServer) {
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: handshake,
		Plugins:         plugin.PluginSet{"provider": &tf6server.GRPCProviderPlugin{GRPCProvider: server, Name: address}},
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(maxMessageBytes), grpc.MaxSendMsgSize(maxMessageBytes))...)
		},
		TLSProvider: func() (*tls.Config, error) {
			terraform := os.Getenv("PLUGIN_CLIENT_CERT")
			if terraform == "" {
				return nil, nil // The user has set TF_DISABLE_PLUGIN_TLS.
			}
			config, err := mutualTLS(terraform)
			if err != nil {
				return nil, err
			}
			return config, announce(config.Certificates[0].Certificate[0])
		},
	})
}

// mutualTLS admits only the owner of the given certificate.
func mutualTLS(clientPEM string) (*tls.Config, error) {
	clients := x509.NewCertPool()
	if !clients.AppendCertsFromPEM([]byte(clientPEM)) {
		return nil, errors.New("PLUGIN_CLIENT_CERT holds no certificate")
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	// The key ends with the process, so the certificate only has to outlast any apply.
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, DNSNames: []string{"localhost"},
		NotBefore: time.Now().Add(-time.Minute), NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: clients, MinVersion: tls.VersionTLS12,
	}, nil
}

// announce puts our certificate into the one line that go-plugin is about to print, from which Terraform learns whom to
// trust. go-plugin fills that field only with a certificate of its own. After the line it replaces os.Stdout itself.
func announce(certificate []byte) error {
	printed, pipe, err := os.Pipe()
	if err != nil {
		return err
	}
	stdout := os.Stdout
	os.Stdout = pipe
	go func() {
		line, _ := bufio.NewReader(printed).ReadString('\n') // Terraform refuses a line that is not whole.
		_, _ = fmt.Fprintln(stdout, withCertificate(line, certificate))
	}()
	return nil
}

// withCertificate fills in CORE-VERSION|PROTOCOL-VERSION|NETWORK|ADDRESS|PROTOCOL|CERTIFICATE, which more fields may follow.
func withCertificate(line string, certificate []byte) string {
	const field = 5
	fields := strings.Split(strings.TrimSuffix(line, "\n"), "|")
	if len(fields) > field {
		fields[field] = base64.RawStdEncoding.EncodeToString(certificate)
	}
	return strings.Join(fields, "|")
}
