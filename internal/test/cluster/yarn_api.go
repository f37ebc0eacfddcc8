package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/spnego"
)

const yarnAdministrator = "admin"

// yarnAPI calls the ResourceManagers directly. It shares no code with the provider, whose work it checks.
type yarnAPI struct {
	managers []yarnManager
	user     string
	kerberos *client.Client
}

func (l yarnLayout) connect(user string) (*yarnAPI, error) {
	api := &yarnAPI{managers: l.Managers(), user: user}
	if !l.Kerberos {
		return api, nil
	}
	var err error
	api.kerberos, err = l.enroll(user)
	return api, err
}

func (a *yarnAPI) callAt(manager yarnManager, method, path, body string) (int, []byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, manager.url()+path, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Close = true
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	if a.kerberos == nil {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&user.name="+a.user, "&")
	} else if err := spnego.SetSPNEGOHeader(a.kerberos, request, "HTTP/localhost"); err != nil {
		return 0, nil, err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

// role returns ACTIVE or STANDBY, or "" for a ResourceManager that does not answer.
func (a *yarnAPI) role(manager yarnManager) string {
	var info struct{ ClusterInfo struct{ HAState string } }
	if _, answer, err := a.callAt(manager, http.MethodGet, "/ws/v1/cluster/info", ""); err != nil || json.Unmarshal(answer, &info) != nil {
		return ""
	}
	return info.ClusterInfo.HAState
}

func (a *yarnAPI) active() (yarnManager, error) {
	for _, manager := range a.managers {
		if a.role(manager) == "ACTIVE" {
			return manager, nil
		}
	}
	return yarnManager{}, errors.New("no ResourceManager is active")
}

func (a *yarnAPI) call(method, path, body string) (int, []byte, error) {
	manager, err := a.active()
	if err != nil {
		return 0, nil, err
	}
	return a.callAt(manager, method, path, body)
}

func (a *yarnAPI) checkReady() error {
	for _, manager := range a.managers {
		if role := a.role(manager); role != "ACTIVE" && role != "STANDBY" {
			return fmt.Errorf("%s is not up", manager.ID)
		}
	}
	_, answer, err := a.call(http.MethodGet, "/ws/v1/cluster/metrics", "")
	if err == nil && !strings.Contains(string(answer), `"activeNodes":1`) {
		return errors.New("the NodeManager has not registered")
	}
	return err
}
