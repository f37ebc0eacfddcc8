// Package webhdfs reads and writes files on HDFS through its REST API.
package webhdfs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
)

const (
	apiPath = "/webhdfs/v1"
	// slowestUpload, in bytes a second, sets how long a DataNode may take to answer an upload.
	slowestUpload = 256 << 10
)

// Client is safe for concurrent use. Paths are absolute, and have no scheme.
type Client struct {
	// nameNodes signs its requests. dataNodes does not: the address that a NameNode gives out carries the caller's token.
	nameNodes, dataNodes *httpapi.Client
}

// New checks the settings. It contacts nobody.
func New(endpoints []string, tls httpapi.TLS, signer httpapi.Signer) (*Client, error) {
	config := httpapi.Config{Platform: "WebHDFS", TLS: tls, Classify: classify, Header: http.Header{"X-Xsrf-Header": {"appdeploy"}}}
	for _, endpoint := range endpoints {
		base := strings.TrimRight(strings.TrimSpace(endpoint), "/")
		if !strings.HasSuffix(base, "//webhdfs") {
			base = strings.TrimSuffix(strings.TrimSuffix(base, apiPath), "/webhdfs")
		}
		config.Endpoints = append(config.Endpoints, base+apiPath)
	}
	// HttpFS refuses an upload of any other content type.
	config.Signer = httpapi.SignerFunc(func(request *http.Request) error {
		request.Header.Set("Content-Type", "application/octet-stream")
		return signer.Sign(request)
	})
	nameNodes, err := httpapi.New(config)
	if err != nil {
		return nil, err
	}
	config.Platform, config.Signer = "the DataNode", httpapi.SignerFunc(func(*http.Request) error { return nil })
	dataNodes, err := httpapi.New(config)
	return &Client{nameNodes: nameNodes, dataNodes: dataNodes}, err
}

type remoteException struct{ Exception, Message string }

func exceptionOf(response *httpapi.Response) remoteException {
	var body struct{ RemoteException remoteException }
	_ = json.Unmarshal(response.Body, &body) // Any other body holds no exception.
	return body.RemoteException
}

// classify sorts out the 403s: WebHDFS gives that status to every IOException, not only to a denial.
func classify(response *httpapi.Response) httpapi.Verdict {
	if response.Status != http.StatusForbidden {
		return httpapi.Unclassified
	}
	switch exceptionOf(response).Exception {
	case "StandbyException", "RetriableException", "SafeModeException":
		return httpapi.Standby
	case "", "AccessControlException", "SecurityException", "AuthorizationException":
		return httpapi.Unclassified
	}
	return httpapi.Answer
}

// call runs an operation. Each one here may be sent twice. parameters are names and values in turn.
func (c *Client) call(ctx context.Context, method, operation, path string, answer any, parameters ...string) error {
	query := url.Values{"op": {operation}}
	for pair := range slices.Chunk(parameters, 2) {
		query.Set(pair[0], pair[1])
	}
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	response, err := c.nameNodes.Do(ctx, httpapi.Request{Method: method, Path: segments, Query: query, Repeatable: true})
	return decode(path, response, err, answer)
}

func decode(path string, response *httpapi.Response, err error, answer any) error {
	switch {
	case err != nil:
		return fmt.Errorf("%s on HDFS: %w", path, err)
	case response.OK() && answer == nil:
		return nil
	case response.OK():
		return response.Decode(answer)
	case exceptionOf(response).Exception == "FileNotFoundException":
		return fmt.Errorf("%s %w on HDFS", path, app.ErrNotFound)
	}
	reason, _, _ := strings.Cut(cmp.Or(exceptionOf(response).Message, response.Summary()), "\n")
	return fmt.Errorf("%s on HDFS: %s", path, reason)
}

// transfer asks a NameNode where the bytes go or come from, and then goes there.
func (c *Client) transfer(ctx context.Context, request httpapi.Request, operation, path string, answer any, parameters ...string) error {
	var redirect struct{ Location string }
	if err := c.call(ctx, request.Method, operation, path, &redirect, append(parameters, "noredirect", "true")...); err != nil {
		return err
	}
	location, err := url.Parse(redirect.Location)
	if err != nil || location.Host == "" {
		return fmt.Errorf("%s on HDFS: WebHDFS named no DataNode", path)
	}
	api, base := c.dataNodes, location.Scheme+"://"+location.Host
	// HttpFS and Knox name themselves, and ask for the credentials again.
	if slices.ContainsFunc(c.nameNodes.Endpoints(), func(endpoint string) bool { return strings.HasPrefix(endpoint, base+"/") }) {
		api = c.nameNodes
	}
	request.Path, request.Query = strings.Split(strings.TrimPrefix(location.Path, "/"), "/"), location.Query()
	request.Query.Del("noredirect")
	response, err := api.DoAt(ctx, base, request)
	return decode(path, response, err, answer)
}

// Status describes a file or a folder.
type Status struct {
	// Name is set in a listing only.
	Name   string `json:"pathSuffix"`
	Type   string
	Length int64
	// ModificationTime is in milliseconds since 1970.
	ModificationTime int64
}

func (s Status) IsFolder() bool { return s.Type == "DIRECTORY" }

// Stat returns an error that wraps app.ErrNotFound if nothing is at the path.
func (c *Client) Stat(ctx context.Context, path string) (Status, error) {
	var answer struct{ FileStatus Status }
	err := c.call(ctx, http.MethodGet, "GETFILESTATUS", path, &answer)
	return answer.FileStatus, err
}

// List returns what is in a folder, which need not exist.
func (c *Client) List(ctx context.Context, path string) ([]Status, error) {
	var answer struct{ FileStatuses struct{ FileStatus []Status } }
	err := c.call(ctx, http.MethodGet, "LISTSTATUS", path, &answer)
	if errors.Is(err, app.ErrNotFound) {
		err = nil
	}
	return answer.FileStatuses.FileStatus, err
}

// ReadJSON decodes a file. Its error wraps app.ErrNotFound if there is none.
func (c *Client) ReadJSON(ctx context.Context, path string, into any) error {
	return retry(ctx, func() error { return c.transfer(ctx, httpapi.Request{Method: http.MethodGet}, "OPEN", path, into) })
}

// Write makes or replaces a file that only its owner can read. The file appears whole or not at all.
func (c *Client) Write(ctx context.Context, path string, content []byte) error {
	partial := fmt.Sprintf("%s.%d.part", path, time.Now().UnixNano())
	request := httpapi.Request{Method: http.MethodPut, Body: content, Timeout: time.Duration(30+len(content)/slowestUpload) * time.Second}
	err := retry(ctx, func() error {
		return c.transfer(ctx, request, "CREATE", partial, nil, "overwrite", "true", "permission", "600")
	})
	if err != nil {
		return err
	}
	err = c.call(ctx, http.MethodPut, "RENAME", partial, nil, "destination", path, "renameoptions", "OVERWRITE")
	if errors.Is(err, app.ErrNotFound) {
		// An earlier try, whose answer was lost, has renamed it.
		_, err = c.Stat(ctx, path)
	}
	return err
}

// retry starts a transfer again when its DataNode fails, since the NameNode may then name another.
func retry(ctx context.Context, transfer func() error) (err error) {
	for range 3 {
		err = transfer()
		_, lost := errors.AsType[*httpapi.LostAnswerError](err)
		if unreachable, is := errors.AsType[*httpapi.UnreachableError](err); ctx.Err() != nil || !lost && (!is || unreachable.Platform == "WebHDFS") {
			break
		}
	}
	return err
}

// MakeFolder makes a folder that only its owner can enter, unless it exists.
func (c *Client) MakeFolder(ctx context.Context, path string) error {
	return c.call(ctx, http.MethodPut, "MKDIRS", path, nil, "permission", "700")
}

// Remove deletes a file, or a folder with its content. One that is already gone is no error.
func (c *Client) Remove(ctx context.Context, path string) error {
	return c.call(ctx, http.MethodDelete, "DELETE", path, nil, "recursive", "true")
}
