package marathonstandin

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

const loginPath = "/acs/api/v1/auth/login"

// authorize returns the status that refuses a request, or 0.
func (s *Server) authorize(r *http.Request) int {
	o := s.options
	if o.Username == "" && o.Token == "" && len(o.ServiceAccounts) == 0 {
		return 0
	}
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "token="); ok && s.now.Before(s.tokens[token]) {
		return 0
	}
	user, password, _ := r.BasicAuth()
	switch {
	case user == "" || password != o.Password:
		return http.StatusUnauthorized
	case user == o.Username, user == o.ReadOnlyUsername && r.Method == http.MethodGet:
		return 0
	case user == o.ReadOnlyUsername:
		return http.StatusForbidden
	}
	return http.StatusUnauthorized
}

type login struct {
	UID   string `json:"uid,omitempty"`
	Token string `json:"token"`
}

// logIn trades a service account's signed claim for a token.
func (s *Server) logIn(body []byte) answer {
	var request login
	if err := json.Unmarshal(body, &request); err != nil {
		return refuse(http.StatusBadRequest, "Invalid JSON")
	}
	var claims struct {
		UID string `json:"uid"`
		jwt.RegisteredClaims
	}
	_, err := jwt.ParseWithClaims(request.Token, &claims, func(*jwt.Token) (any, error) {
		if key := s.options.ServiceAccounts[request.UID]; key != nil {
			return key, nil
		}
		return nil, errors.New("unknown account")
	}, jwt.WithValidMethods([]string{"RS256"}), jwt.WithExpirationRequired())
	if err != nil || claims.UID != request.UID {
		return refuse(http.StatusUnauthorized, "Invalid credentials")
	}
	token := rand.Text()
	s.tokens[token] = s.now.Add(s.options.TokenLifetime)
	s.logins++
	return reply(http.StatusOK, login{Token: token})
}
