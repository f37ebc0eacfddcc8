package kubeapi

import (
	"context"
	"sync"

	"terraform-provider-appdeploy/internal/definition"
)

// Schema returns the OpenAPI schema of a kind, or nil if the server publishes none. Any signed-in
// user may read it, unlike a CRD. A group's document can have megabytes, so it is read once.
func (c *Client) Schema(ctx context.Context, resource Resource) (definition.Object, error) {
	read, _ := c.schemas.LoadOrStore(resource.APIVersion(), sync.OnceValues(func() (document definition.Node, err error) {
		_, err = c.do(ctx, c.rest.Get().AbsPath("/openapi/v3", resource.versionPath()), true, func(body []byte) (err error) {
			document, err = definition.Unmarshal(body)
			return err
		})
		return document, err
	}))
	document, err := read.(func() (definition.Node, error))() //nolint:forcetypeassert // the map holds nothing else
	schemas := definition.At[definition.Object](document, "components", "schemas")
	for name := range schemas {
		for _, kind := range definition.Objects(schemas, name, "x-kubernetes-group-version-kind") {
			if kind["group"] == resource.Group && kind["version"] == resource.Version && kind["kind"] == resource.Kind {
				return definition.At[definition.Object](schemas, name), nil
			}
		}
	}
	return nil, err
}
