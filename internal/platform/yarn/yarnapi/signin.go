package yarnapi

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"terraform-provider-appdeploy/internal/httpapi"
)

// signIn is how requests say who sends them.
type signIn struct {
	user     string
	managers httpapi.Signer
	// nodes signs for hosts that the cluster named and the user did not, so it never holds a password.
	nodes httpapi.Signer
}

func newSignIn(config Config) (signIn, error) {
	if config.Kerberos != nil {
		if config.Password != "" {
			return signIn{}, errors.New("password and kerberos are two ways to sign in to YARN: set only one")
		}
		signer, err := newSPNEGO(*config.Kerberos)
		if err != nil {
			return signIn{}, err
		}
		return signIn{user: cmp.Or(config.User, signer.user), managers: signer, nodes: signer}, nil
	}

	user, password := config.User, config.Password
	if inURL := credentialsIn(config.Endpoints); inURL != nil && password == "" {
		user = inURL.Username()
		password, _ = inURL.Password()
	}
	switch {
	case user == "":
		return signIn{}, errors.New("no YARN user is set: set user, or HADOOP_USER_NAME")
	case password != "":
		return signIn{user: user, managers: httpapi.Basic(user, password), nodes: simple(user)}, nil
	}
	return signIn{user: user, managers: simple(user), nodes: simple(user)}, nil
}

func credentialsIn(endpoints []string) *url.Userinfo {
	for _, endpoint := range endpoints {
		if parsed, err := url.Parse(strings.TrimSpace(endpoint)); err == nil && parsed.User != nil {
			return parsed.User
		}
	}
	return nil
}

// simple is Hadoop's "simple" authentication, which trusts the user name in the query.
func simple(user string) httpapi.Signer {
	return httpapi.SignerFunc(func(request *http.Request) error {
		query := request.URL.Query()
		query.Set("user.name", user)
		request.URL.RawQuery = query.Encode()
		return nil
	})
}
