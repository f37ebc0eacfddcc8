package cluster

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// KubeRequest is one request in the API server's audit log.
type KubeRequest struct {
	Verb, URI, User, UserAgent             string
	Resource, Subresource, Namespace, Name string
	Code                                   int
}

func (r KubeRequest) String() string { return fmt.Sprintf("%s %s: %d", r.Verb, r.URI, r.Code) }

// Write reports whether the request tried to change something. A dry run does not.
func (r KubeRequest) Write() bool {
	return !slices.Contains([]string{"get", "list", "watch"}, r.Verb) && !strings.Contains(r.URI, "dryRun=")
}

// KubeAudit follows what the test's users ask of the API server, in any namespace.
type KubeAudit struct {
	k      *Kube
	offset int64
}

// Audit starts following from now.
func (k *Kube) Audit() *KubeAudit {
	k.t.Helper()
	info, err := os.Stat(k.auditLog())
	k.check(err)
	audit := &KubeAudit{k, info.Size()}
	audit.offset += int64(len(audit.read()))
	return audit
}

func (k *Kube) auditLog() string { return filepath.Join(k.api.dir, "log", "audit") }

// Requests lists the requests since Audit was called.
func (a *KubeAudit) Requests() []KubeRequest {
	a.k.t.Helper()
	var requests []KubeRequest
	for line := range bytes.Lines(a.read()) {
		if !slices.ContainsFunc(a.k.users, func(user string) bool { return bytes.Contains(line, []byte(`"username":"`+user+`"`)) }) {
			continue
		}
		var event struct {
			Stage, Verb, RequestURI, UserAgent string
			User                               struct{ Username string }
			ObjectRef                          struct{ Resource, Subresource, Namespace, Name string }
			ResponseStatus                     struct{ Code int }
		}
		a.k.check(json.Unmarshal(line, &event))
		// A watch or a log stream is recorded when it starts, and again when it ends.
		if streams := event.Verb == "watch" || event.ObjectRef.Subresource == "log"; streams && event.Stage != "ResponseStarted" {
			continue
		}
		object := event.ObjectRef
		requests = append(requests, KubeRequest{
			Verb: event.Verb, URI: event.RequestURI, User: event.User.Username, UserAgent: event.UserAgent,
			Resource: object.Resource, Subresource: object.Subresource, Namespace: object.Namespace, Name: object.Name,
			Code: event.ResponseStatus.Code,
		})
	}
	return requests
}

// Writes lists those of the requests that tried to change something.
func (a *KubeAudit) Writes() []KubeRequest {
	a.k.t.Helper()
	return slices.DeleteFunc(a.Requests(), func(r KubeRequest) bool { return !r.Write() })
}

// ExpectNoWrites fails the test if there was a write.
func (a *KubeAudit) ExpectNoWrites() {
	a.k.t.Helper()
	if writes := a.Writes(); len(writes) > 0 {
		a.k.t.Fatalf("wanted no write, but the audit log has %v", writes)
	}
}

// read returns the log up to the line of a request of its own. The server logs a request after answering it, so that
// line shows that the log has caught up.
func (a *KubeAudit) read() []byte {
	a.k.t.Helper()
	marker := "/version?marker=" + rand.Text()
	a.k.Get(marker, nil)
	log, err := os.Open(a.k.auditLog())
	a.k.check(err)
	defer log.Close()
	_, err = log.Seek(a.offset, io.SeekStart)
	a.k.check(err)
	var content []byte
	Eventually(a.k.t, "the audit log", func() bool {
		more, err := io.ReadAll(log)
		a.k.check(err)
		content = append(content, more...)
		return bytes.Contains(content, []byte(marker))
	})
	before, _, _ := bytes.Cut(content, []byte(marker))
	return before[:bytes.LastIndexByte(before, '\n')+1]
}
