package serve

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"testing"
	"time"
)

func TestOnlyTerraformIsAdmitted(t *testing.T) {
	t.Parallel()
	terraform := clientCertificate(t)
	config, err := mutualTLS(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: terraform.Certificate[0]})))
	if err != nil {
		t.Fatal(err)
	}
	ours, err := x509.ParseCertificate(config.Certificates[0].Certificate[0])
	if err != nil {
		t.Fatal(err)
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(ours)
	for name, shown := range map[string][]tls.Certificate{"Terraform": {terraform}, "another program": {clientCertificate(t)}, "no certificate": nil} {
		near, far := net.Pipe()
		go func() {
			_, _ = io.Copy(io.Discard, tls.Client(far, &tls.Config{Certificates: shown, RootCAs: trusted, ServerName: "localhost", MinVersion: tls.VersionTLS12}))
		}()
		if err := tls.Server(near, config).HandshakeContext(t.Context()); (err == nil) != (name == "Terraform") {
			t.Errorf("%s: %v", name, err)
		}
		near.Close()
	}
	if _, err := mutualTLS("no certificate"); err == nil {
		t.Error("a broken PLUGIN_CLIENT_CERT is no error")
	}
}

func clientCertificate(t *testing.T) tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P521(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true, DNSNames: []string{"localhost"}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	return tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}
}

func TestTheCertificateGoesIntoItsField(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"1|6|unix|/tmp/plugin1|grpc|\n":      "1|6|unix|/tmp/plugin1|grpc|YQ",
		"1|6|unix|/tmp/plugin1|grpc||true\n": "1|6|unix|/tmp/plugin1|grpc|YQ|true",
	} {
		if got := withCertificate(line, []byte("a")); got != want {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}
