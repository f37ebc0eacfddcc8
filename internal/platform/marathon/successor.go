package marathon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/marathon/appdef"
)

// Validate refuses what this server's flags and groups would make it refuse. It asks only about the apps that are
// written and use something that depends on those.
func (c *Client) Validate(ctx context.Context, write app.Write) ([]app.Warning, error) {
	var faults []error
	records, running, wanted := readMemo(write.Comparison.Memo), write.Comparison.From.ByKey(), write.Comparison.To.ByKey()
	for _, id := range write.Keys {
		action, to := write.Change.Objects[id], wanted[id]
		from, exists := running[id]
		if action == app.ActionNone || !appdef.DependsOnServer(to.Normal) {
			continue
		}
		// This needs no server, so a read that fails cannot let the pod through.
		if fault := appdef.CheckLaunchable(to.Normal); fault != nil {
			return nil, fmt.Errorf("%s is refused:\n- %w", id, fault)
		}
		if exists && action != app.ActionRecreate && !planWork(write.Comparison, from, to, records[id]).Replaces {
			continue
		}
		fault, err := c.checkApp(ctx, write, to)
		if err != nil {
			return []app.Warning{{Summary: "The definition could not be checked against Marathon's settings", Detail: err.Error()}}, errors.Join(faults...)
		}
		if fault != nil {
			faults = append(faults, fmt.Errorf("%s does not fit this Marathon:\n- %s", id, strings.ReplaceAll(fault.Error(), "\n", "\n- ")))
		}
	}
	return nil, errors.Join(faults...)
}

// checkApp returns the fault in the request that Apply would send for an app, or the error of a read.
func (c *Client) checkApp(ctx context.Context, write app.Write, to app.Object) (fault, err error) {
	info, err := c.readInfo(ctx)
	if err != nil {
		return nil, err
	}
	live, err := c.getApp(ctx, to.Key)
	if err != nil && !errors.Is(err, app.ErrNotFound) {
		return nil, err
	}
	from, exists := write.Comparison.From.Find(to.Key)
	if live == nil || !exists {
		server := info.server()
		if live != nil {
			server = live.definition(server).Server()
		}
		admission := c.admission(ctx, info, server, to.Key, appdef.DependsOnRoles(to.Normal))
		// A create over an app that exists is the second half of Terraform's replace.
		admission.Stopping = live != nil
		return admission.Check(to.Normal), nil
	}
	update := appdef.Update{Live: live.definition(info.server()), From: from, To: to, Ignore: ignoredPaths(write.Ref.Ignore, to.Key)}
	_, fault = c.checkUpdate(ctx, info, update, write.Change.Objects[to.Key] == app.ActionRecreate)
	return fault, nil
}

// checkUpdate returns the body that replaces the definition of an app or, after its deletion, makes it again.
func (c *Client) checkUpdate(ctx context.Context, info serverInfo, update appdef.Update, recreates bool) (definition.Object, error) {
	body := update.ReplacingBody()
	admission := c.admission(ctx, info, update.Live.Server(), update.To.Key, recreates || appdef.DependsOnRoles(update.To.Normal))
	if admission.Stopping = recreates; !recreates {
		admission.CurrentRole = update.Live.Role()
	} else if update.To.Source["role"] == nil {
		body = admission.WithRoleForNewApp(body)
	}
	return body, admission.Check(body)
}

// admission gathers the settings that decide about an app. It reads the app's top-level group if withGroup is true.
func (c *Client) admission(ctx context.Context, info serverInfo, server appdef.Server, id string, withGroup bool) appdef.Admission {
	admission := appdef.Admission{Server: server, FlagsKnown: info.forbidden == nil, Features: info.Config.Features}
	top := appdef.TopGroup(id)
	if !withGroup || top == "" || !server.HasRoles() {
		return admission
	}
	// Without an embed of its own, the answer would hold every app in the group.
	group, err := get[struct{ EnforceRole bool }](ctx, c, httpapi.Request{Path: []string{"v2", "groups", top}, Query: url.Values{"embed": {"group.groups"}}})
	switch refused, _ := errors.AsType[*refusal](err); {
	case err == nil:
		admission.EnforceRole = &group.EnforceRole
	case refused != nil && refused.status == http.StatusNotFound && strings.HasPrefix(refused.Message, "Group ") && admission.FlagsKnown:
		admission.EnforceRole = new(strings.EqualFold(info.Config.NewGroupsEnforceRole, "top"))
	}
	return admission
}

// recreate deletes an app and makes it again, with its service ports and ignored values, as an update would keep them.
func (w *writer) recreate(ctx context.Context, update appdef.Update) error {
	body, err := w.client.checkUpdate(ctx, w.info, update, true)
	if err != nil {
		return fmt.Errorf("%s was left running, because Marathon would refuse its successor: %w", w.id, err)
	}
	if err := w.remove(ctx); err != nil {
		return err
	}
	if err := w.client.awaitStopped(ctx, []string{w.id}); err != nil {
		return fmt.Errorf("%w\n\nIts successor was not created. The next apply creates it", err)
	}
	w.unanswered = false
	if err = w.create(ctx, body); err == nil {
		return nil
	}
	if _, taken := errors.AsType[*app.ExistsError](err); taken || w.unanswered {
		return fmt.Errorf("%w\n\nThe earlier app has been deleted. The next plan shows what runs in its place", err)
	}
	return fmt.Errorf("%w\n\n%s", err, w.restore(ctx, update))
}

// restore makes the deleted app again after its successor was refused, and says what runs now.
func (w *writer) restore(ctx context.Context, update appdef.Update) string {
	admission := w.client.admission(ctx, w.info, update.Live.Server(), w.id, true)
	if err := w.create(ctx, admission.WithRoleForNewApp(update.Live.RestoringBody())); err != nil {
		return fmt.Sprintf("Nothing runs as %s now: the earlier app was deleted, and putting it back failed too: %v", w.id, err)
	}
	// The app differs from the wanted one because it is the earlier one, and not because Marathon rewrote it.
	w.record.Unverified = false
	outcome := "The earlier definition of " + w.id + " was put back, and Marathon is starting new tasks of it."
	if appdef.IsResident(update.From.Normal) {
		outcome += " Its persistent volumes were deleted with it, so those start empty."
	}
	return outcome
}
