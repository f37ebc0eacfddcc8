package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

var errNotFound = errors.New("not found")

// kubernetesAPI calls the API server as the user "admin". It shares no code with the provider's client.
type kubernetesAPI struct {
	dir, secret, ca string
	client          *http.Client
}

func openKubernetes(dir string) (*kubernetesAPI, error) {
	secret, err := os.ReadFile(filepath.Join(dir, "secret"))
	if err != nil {
		return nil, err
	}
	ca, err := os.ReadFile(filepath.Join(dir, "ca.crt"))
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	return &kubernetesAPI{dir, string(secret), string(ca), &http.Client{Transport: transport, Timeout: time.Minute}}, nil
}

func (a *kubernetesAPI) get(path string, answer any) error {
	return a.call(userToken(a.secret, "admin"), http.MethodGet, path, "", answer)
}

func (a *kubernetesAPI) send(method, path, body string, answer any) error {
	return a.call(userToken(a.secret, "admin"), method, path, body, answer)
}

// call takes a body in YAML or JSON. A PATCH is a merge patch, in JSON.
func (a *kubernetesAPI) call(token, method, path, body string, answer any) error {
	request, err := http.NewRequest(method, kubernetesHost+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	switch {
	case method == http.MethodPatch:
		request.Header.Set("Content-Type", "application/merge-patch+json")
	case body != "":
		request.Header.Set("Content-Type", "application/yaml")
	}
	response, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%s %s: %w", method, path, errNotFound)
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, content)
	case answer == nil:
		return nil
	}
	return json.Unmarshal(content, answer)
}
