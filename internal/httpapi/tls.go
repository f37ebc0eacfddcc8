package httpapi

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// TLS holds PEM text. The zero value verifies servers against the system's authorities.
type TLS struct {
	// CACertificate replaces the system's authorities.
	CACertificate     string
	ClientCertificate string
	ClientKey         string
	// Insecure accepts any server certificate.
	Insecure bool
}

func (t TLS) config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: t.Insecure}
	if t.CACertificate != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(t.CACertificate)) {
			return nil, errors.New("tls.ca_certificate holds no PEM certificate: give the file's text, with file(), not its path")
		}
	}
	if (t.ClientCertificate == "") != (t.ClientKey == "") {
		return nil, errors.New("tls.client_certificate and tls.client_key must be set together")
	}
	if t.ClientCertificate != "" {
		pair, err := tls.X509KeyPair([]byte(t.ClientCertificate), []byte(t.ClientKey))
		if err != nil {
			return nil, fmt.Errorf("tls.client_certificate and tls.client_key are not a pair in PEM text: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func newTransport(settings TLS) (*http.Transport, error) {
	config, err := settings.config()
	if err != nil {
		return nil, err
	}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		// A host that is down often drops packets. Five seconds allow two lost SYNs before the next host is tried.
		DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: defaultReadTimeout,
		MaxIdleConnsPerHost: 16,
		// Below the 30 seconds after which Jetty hangs up, so that a write seldom meets a closing connection.
		IdleConnTimeout:        20 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}, nil
}

// isTLSRefusal reports a handshake that will fail the same way every time.
func isTLSRefusal(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plainText := errors.AsType[tls.RecordHeaderError](err)
	// crypto/tls reports the server's alerts, such as a missing client certificate, only under this name.
	alert, isOp := errors.AsType[*net.OpError](err)
	return untrusted || plainText || errors.Is(err, http.ErrSchemeMismatch) || isOp && alert.Op == "remote error"
}
