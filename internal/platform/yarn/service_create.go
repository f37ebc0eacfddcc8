package yarn

import (
	"context"
	"errors"
	"time"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/httpapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnfile"
)

const (
	// maxTries bounds the sending of a write whose answers keep getting lost.
	maxTries = 3
	// launchPatience is how long the server may take from storing a Yarnfile to launching it.
	launchPatience = 20 * time.Second
)

func (w *serviceWrite) create(ctx context.Context) error {
	request, version := yarnfile.Creation(w.write.Comparison.To.Objects[0], w.write.Secrets)
	w.memo = memo{}
	w.memo.setVersion(version)
	for try := 1; ; try++ {
		err := w.api.CreateService(ctx, request)
		_, refused := errors.AsType[*yarnapi.Refusal](err)
		_, lost := errors.AsType[*httpapi.LostAnswerError](err)
		switch {
		case err == nil:
			w.written = true
			return nil
		case yarnapi.RefusedWith(err, "is already taken") && !w.unsure:
			return &app.ExistsError{Keys: []string{w.name}, ID: w.name}
		case !refused && !mayHaveLanded(err):
			return err
		}

		w.unsure = true
		launched, readErr := w.settleCreate(ctx, refused && !yarnapi.RefusedWith(err, "is already taken"))
		if readErr != nil {
			w.unsure = mayHaveLanded(err)
			return errors.Join(err, readErr)
		}
		if w.written = launched; launched {
			return nil
		}
		if !lost || try == maxTries {
			w.unsure = false
			return err
		}
	}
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
	case launched || err != nil && !errors.Is(err, errOutOfPatience):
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
