package marathon

import (
	"context"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
)

// ServiceAccount is a DC/OS account that logs in with a key.
type ServiceAccount struct {
	ID string
	// PrivateKey is an RSA key in PEM text.
	PrivateKey string
	// LoginURL is empty for the usual path on the endpoints' hosts.
	LoginURL string
}

const (
	loginPath     = "/acs/api/v1/auth/login"
	loginValidity = 5 * time.Minute
	tokenPrefix   = "token="
)

// newSigner returns nil if no credentials are set.
func newSigner(config Config) (signer httpapi.Signer, err error) {
	basic, token := config.Username != "", strings.TrimSpace(config.Token)
	switch {
	case basic && token != "", config.ServiceAccount != nil && (basic || token != ""):
		err = errors.New("set only one of username, token and service_account for Marathon")
	case !basic && config.Password != "":
		err = errors.New("a password for Marathon is set without a username")
	case basic:
		signer = httpapi.Basic(config.Username, config.Password)
	case token != "":
		signer = httpapi.Authorization(tokenPrefix + strings.TrimPrefix(token, tokenPrefix))
	case config.ServiceAccount != nil:
		return newSession(config)
	}
	return signer, err
}

func newSession(config Config) (httpapi.Signer, error) {
	account := config.ServiceAccount
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(account.PrivateKey))
	if err != nil {
		return nil, errors.New("service_account.private_key is not an RSA key in PEM text: give the file's text, with file(), not its path")
	}
	urls := []string{account.LoginURL}
	if account.LoginURL == "" {
		urls = nil
		for _, endpoint := range config.Endpoints {
			if parsed, err := url.Parse(strings.TrimSpace(endpoint)); err == nil {
				endpoint = parsed.Scheme + "://" + parsed.Host + loginPath
			}
			urls = append(urls, endpoint)
		}
	}
	api, err := httpapi.New(httpapi.Config{Platform: "DC/OS login", Endpoints: urls, TLS: config.TLS})
	if err != nil {
		return nil, err
	}
	return httpapi.Session(func(ctx context.Context) (string, error) {
		token, err := login(ctx, api, account.ID, key)
		if err != nil {
			return "", fmt.Errorf("logging in as the service account %s: %w", account.ID, err)
		}
		return tokenPrefix + token, nil
	}), nil
}

func login(ctx context.Context, api *httpapi.Client, uid string, key *rsa.PrivateKey) (string, error) {
	claims := jwt.MapClaims{"uid": uid, "exp": time.Now().Add(loginValidity).Unix()}
	proof, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
	if err != nil {
		return "", err
	}
	body, err := json.Marshal(map[string]string{"uid": uid, "token": proof})
	if err != nil {
		return "", err
	}
	response, err := api.Do(ctx, httpapi.Request{Method: http.MethodPost, Body: body, Repeatable: true, MaxBytes: 1 << 20})
	if err != nil {
		return "", err
	}
	var answer struct{ Token string }
	if !response.OK() || response.Decode(&answer) != nil || answer.Token == "" {
		return "", fmt.Errorf("%w: %s gave no token, but %s", app.ErrDenied, response.Endpoint, response.Summary())
	}
	return answer.Token, nil
}
