package yarn

import (
	"context"
	"errors"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn/queues"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

// API is for the resources that submit Spark and Flink applications.
func (c *Cluster) API() *yarnapi.Client { return c.api }

// CheckMaster refuses an application whose master YARN would not start.
func (c *Cluster) CheckMaster(ctx context.Context, name, queue string, memoryMB, cores int64) ([]app.Warning, error) {
	master := queues.Container{Path: "the master", Size: yarnapi.Size{Memory: memoryMB, VCores: cores}}
	return c.checkSuccessor(ctx, successor{name: name, request: queues.Request{Queue: queue, Containers: []queues.Container{master}}})
}

// Submit sends a submission that holds the id. Beside an error, unsure is true if it may have landed.
func (c *Cluster) Submit(ctx context.Context, id string, submission []byte) (unsure bool, err error) {
	defer c.wrote()
	if err = c.api.Submit(ctx, submission); err == nil {
		return false, nil
	}
	// A try before the one that failed may have landed.
	_, readErr := c.api.Application(ctx, id)
	if readErr == nil {
		return false, nil
	}
	return !errors.Is(readErr, app.ErrNotFound), err
}
