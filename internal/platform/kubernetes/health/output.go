package health

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
)

const (
	logLines = 20
	// logTimeout is short because a log comes from the node, which may be the thing that is down.
	logTimeout = 5 * time.Second
)

// withLog adds the container's last lines to a problem. Few apps write a termination message, and
// having the kubelet fall back to the log would mean changing the user's pod template.
func (l *look) withLog(ctx context.Context, found finding) app.Problem {
	problem := found.Problem
	// Outside a wait nobody knows a confidential app's secrets, so its log could not be scrubbed.
	if found.log == (logRef{}) || (l.query.Confidential && !l.query.Waiting) || l.fleet != nil {
		return problem
	}
	log := l.lastLines(ctx, found.log)
	text := log.text
	if text == "" {
		problem.EvidenceLate = problem.EvidenceLate || log.late
		return problem
	}
	problem.Output = strings.TrimSpace(problem.Output + "\nLast log lines of " + found.log.container + ":\n" + text)
	if problem.Failure != nil {
		failure := *problem.Failure
		failure.Containers = slices.Clone(failure.Containers)
		for i, c := range failure.Containers {
			if c.Name == found.log.container && c.Message == "" {
				failure.Containers[i].Message = text
			}
		}
		if failure.Message == "" {
			failure.Message = app.CleanTail(text, app.MaxTextBytes)
		}
		problem.Failure = &failure
	}
	return problem
}

func (l *look) lastLines(ctx context.Context, ref logRef) keptLog {
	kept, fresh := l.memory.log(ref)
	if fresh {
		return kept
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	read, err := l.api.Logs(ctx, ref.namespace, ref.pod, kubeapi.LogOptions{Container: ref.container, Previous: ref.previous, Lines: logLines})
	if kubeapi.IsForbidden(err) {
		l.warn(app.Warning{
			Summary: "Unable to read container logs",
			Detail:  "A failed container's last log lines are left out. Allow this user to get pods/log in namespace " + ref.namespace + " to see them.",
		})
		return keptLog{}
	}
	// The kubelet answers 200 with this text once it has removed the container.
	ok := err == nil && !strings.HasPrefix(read, "unable to retrieve container logs")
	if ok {
		kept.text = strings.TrimSpace(read)
	}
	kept.final, kept.late = ok && kept.text != "" && ref.run != "", !ok && !kubeapi.IsNotFound(err)
	l.memory.keepLog(ref, kept)
	return kept
}

// ConfidentialAnnotation is on the objects that hold a write-only secret, and on their app's workloads. It lists the
// object's own secrets.Paths.
const ConfidentialAnnotation = "appdeploy/confidential"

// IsConfidential reports whether an object has that mark.
func IsConfidential(object *kubeapi.Object) bool {
	if !bytes.Contains(object.JSON, []byte(ConfidentialAnnotation)) {
		return false
	}
	partial, err := kubeapi.Decode[metav1.PartialObjectMetadata](object)
	return err != nil || partial.Annotations[ConfidentialAnnotation] != ""
}

// silenced leaves out all text that the app wrote, or that may quote its definition.
func (v verdict) silenced() verdict {
	facts := app.Facts{Components: []app.Component{v.Component}, Master: v.master, LastFailure: v.lastFailure}.Silenced()
	v.Component, v.master, v.lastFailure, v.instances = facts.Components[0], facts.Master, facts.LastFailure, app.SilencedInstances(v.instances)
	return v
}
