package yarn

import (
	"context"
	"errors"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
	"terraform-provider-appdeploy/internal/rollout"
)

// launchPatience is how long the server may take from storing a Yarnfile to launching it.
const launchPatience = 20 * time.Second

func (w *serviceWrite) create(ctx context.Context) error {
	request, version := yarnfile.Creation(w.write.Comparison.To.Objects[0], w.write.Secrets)
	w.memo = memo{}
	w.memo.setVersion(version)
	err := rollout.Send(ctx, func() error { return w.api.CreateService(ctx, request) }, func(err error) (rollout.Delivery, error) {
		_, refused := errors.AsType[*yarnapi.Refusal](err)
		_, lost := errors.AsType[*httpapi.LostAnswerError](err)
		nameTaken := yarnapi.RefusedWith(err, "is already taken")
		switch {
		case err == nil:
			return rollout.Landed, nil
		case nameTaken && !w.unsure:
			return rollout.Lost, &app.ExistsError{Keys: []string{w.name}, ID: w.name}
		case !refused && !mayHaveLanded(err):
			return rollout.Lost, err
		}
		switch launched, readErr := w.settleCreate(ctx, refused && !nameTaken); {
		case readErr != nil:
			w.unsure = mayHaveLanded(err)
			return rollout.Lost, errors.Join(err, readErr)
		case launched:
			return rollout.Landed, nil
		}
		if w.unsure = lost; !lost {
			return rollout.Lost, err
		}
		return rollout.Lost, nil
	})
	w.written, w.unsure = err == nil, w.unsure && !errors.Is(err, rollout.ErrNoEffect)
	return err
}

// settleCreate finds out what a failed create has left. YARN stores the Yarnfile before its last checks, and a file
// that was never launched would keep the name taken. over says that the server has finished with the request.
func (w *serviceWrite) settleCreate(ctx context.Context, over bool) (launched bool, err error) {
	err = poll(ctx, launchPatience, "the launch of "+w.name, func() (bool, error) {
		service, err := w.readService(ctx, w.name)
		launched = service.ID != ""
		return launched || over, err
	})
	switch {
	case errors.Is(err, app.ErrNotFound):
		return false, nil
	case launched || err != nil && !errors.Is(err, rollout.ErrOutOfPatience):
		return launched, err
	}
	return false, w.api.DestroyService(ctx, w.name)
}

// recreate is the way back from an upgrade that has left the service too unhealthy for another.
func (w *serviceWrite) recreate(ctx context.Context) error {
	w.unsure = true
	if err := w.destroy(ctx, w.name, w.write.Reason); err != nil {
		return err
	}
	w.unsure = false
	err := w.create(ctx)
	w.unsure = true
	return err
}
