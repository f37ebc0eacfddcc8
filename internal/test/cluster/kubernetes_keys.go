package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// KeyPair is a certificate and its private key, both as PEM.
type KeyPair struct{ Certificate, Key string }

func writeKubernetesKeys(s *site) error {
	ca, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "appdeploy tests"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return err
	}
	server, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}, &ca)
	if err != nil {
		return err
	}
	return s.write(map[string]string{
		"ca.crt": ca.Certificate, "ca.key": ca.Key,
		"server.crt": server.Certificate, "server.key": server.Key,
		"accounts.key": server.Key,
	})
}

// issue makes a new key and a certificate for it. Without an authority the certificate signs itself.
func issue(template *x509.Certificate, authority *KeyPair) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 1, 0)
	signer := tls.Certificate{Leaf: template, PrivateKey: key}
	if authority != nil {
		if signer, err = tls.X509KeyPair([]byte(authority.Certificate), []byte(authority.Key)); err != nil {
			return KeyPair{}, err
		}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return KeyPair{}, err
	}
	keyBytes, err := x509.MarshalECPrivateKey(key)
	return KeyPair{
		Certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		Key:         string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyBytes})),
	}, err
}
