package health

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/secrets"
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
	if found.log == (logRef{}) || !l.query.Waiting && !l.query.Redactor.Logs {
		return problem
	}
	log := l.lastLines(ctx, found.log)
	text := log.text
	if text == "" {
		problem.EvidenceLate = problem.EvidenceLate || log.late
		return problem
	}
	problem.Output = problem.Output.And(secrets.LogLines("Last log lines of " + found.log.container + ":\n" + text))
	if problem.Failure != nil {
		failure := *problem.Failure
		failure.Containers = slices.Clone(failure.Containers)
		for i, c := range failure.Containers {
			if c.Name == found.log.container && c.Message.Empty() {
				failure.Containers[i].Message = secrets.LogLines(text)
			}
		}
		failure.Message = cmp.Or(failure.Message, secrets.LogLines(text))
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

func (r logRef) command() string {
	command := "kubectl logs -n " + r.namespace + " " + r.pod + " -c " + r.container
	if r.previous {
		command += " --previous"
	}
	return command
}
