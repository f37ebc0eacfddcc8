package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/util/validation"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

// Format is that of Kubernetes manifests, for a release.
type Format struct{ manifest.Format }

// ID is the release's namespace and name, which every object carries.
func (Format) ID(spec app.Spec) string {
	for _, object := range spec.Objects {
		if name := nameOf(object.Normal); name.Release != "" && name.Namespace != "" {
			return name.String()
		}
	}
	return ""
}

// Normalize writes CRDs before all else, since a hook may use one that no manifest mentions.
func (f Format) Normalize(documents []definition.Document, scope string, memo app.Memo) (app.Spec, error) {
	spec, err := f.Format.Normalize(documents, scope, memo)
	first := 0
	for _, object := range spec.Objects {
		first = min(first, slices.Min(slices.Concat(object.InstallWaves, object.UpgradeWaves, object.RollbackWaves, []int{object.Wave})))
	}
	for i, object := range spec.Objects {
		if first < 0 && object.Source["kind"] == crdKind && len(eventsOf(object.Source)) == 0 {
			spec.Objects[i].Wave, spec.Objects[i].InstallWaves, spec.Objects[i].UpgradeWaves = first-1, nil, nil
		}
	}
	return spec, err
}

// ParseID reads "namespace/name".
func ParseID(id string) (Name, error) {
	namespace, release, found := strings.Cut(id, "/")
	if !found {
		return Name{}, fmt.Errorf("%q is not a release's id: write namespace/name", id)
	}
	name := Name{namespace, release}
	return name, name.Check()
}

// Check applies Helm's and Kubernetes' rules for names.
func (n Name) Check() error {
	if chartutil.ValidateReleaseName(n.Release) != nil {
		return fmt.Errorf("%q is not a release's name: use up to 53 lower-case letters, digits, dots and hyphens", n.Release)
	}
	if len(validation.IsDNS1123Label(n.Namespace)) > 0 {
		return fmt.Errorf("%q is not a namespace's name: use up to 63 lower-case letters, digits and hyphens", n.Namespace)
	}
	return nil
}

// Client is the Kubernetes client, with what a release needs around its objects.
type Client struct {
	*kubernetes.Client
	api *kubeapi.Client
	// preludes holds, by id, the func(context.Context) error that must precede a release's first write.
	preludes sync.Map
	// newCRDs holds, by name, the first new release of this run that brings a CRD.
	newCRDs sync.Map
	// inherited holds, by Name, the generatedValues of the release that a rename has deleted.
	inherited sync.Map
}

// NewClient sends no request.
func NewClient(api *kubeapi.Client, objects *kubernetes.Client) *Client {
	return &Client{Client: objects, api: api}
}

// CheckVacant names the release as what to import.
func (c *Client) CheckVacant(ctx context.Context, ref app.Ref, keys []string) error {
	id := ref.ID
	ref.ID = "" // The Kubernetes client would read it as keys.
	err := c.Client.CheckVacant(ctx, ref, keys)
	if exists, is := errors.AsType[*app.ExistsError](err); is {
		exists.ID = id
	}
	return err
}

// Apply records generated values before any object has them, and only once the objects are known to be free.
func (c *Client) Apply(ctx context.Context, write app.Write) (app.Receipt, error) {
	stored, _ := c.preludes.LoadAndDelete(write.Ref.ID)
	if prelude, due := stored.(func(context.Context) error); due {
		if err := prelude(ctx); err != nil {
			return app.Receipt{}, err
		}
	}
	return c.Client.Apply(ctx, write)
}

// Options says how to prepare an apply.
type Options struct {
	// Given is secrets_wo.
	Given           secrets.Values
	CreateNamespace bool
	// Adopting is true until the first apply after an import has succeeded.
	Adopting bool
}

// Prepare returns the values of the generated placeholders, and what to call once the apply has succeeded. It writes nothing.
func (c *Client) Prepare(ctx context.Context, rendered *Rendered, options Options) (generated secrets.Values, finish func(context.Context) error, err error) {
	release := rendered.first.Release
	rendered.first.ctx = ctx
	earlier, err := c.OwnRecord(ctx, release.Name)
	if err != nil {
		return nil, nil, err
	}
	before := cmp.Or(earlier, &Record{}).generatedValues
	if inherited, renamed := c.inherited.Load(release.Name); renamed && earlier == nil {
		before, _ = inherited.(generatedValues)
	}
	record := &Record{Revision: release.Revision, Values: release.Values}
	if record.generatedValues, err = rendered.fill(options.Given, before, options.Adopting); err != nil {
		return nil, nil, err
	}
	generated = record.values()
	rendered.describe(record, options.Given.With(generated))
	// Until the apply has succeeded, a rollback may go back to the earlier hooks and values.
	meanwhile := *record
	if earlier != nil && release.Applied != "" {
		meanwhile = *earlier
	}
	meanwhile.generatedValues = record.withValues(before.values().With(generated))
	var saved *Record
	c.preludes.Store(release.String(), func(ctx context.Context) error {
		if options.CreateNamespace {
			if err := c.createNamespace(ctx, release.Namespace); err != nil {
				return err
			}
		}
		saved = &meanwhile
		if err := c.saveChanged(ctx, release.Name, earlier, saved); err != nil || !options.Adopting {
			return err
		}
		return c.retireHelm(ctx, release.Name)
	})
	return generated, func(ctx context.Context) error {
		c.preludes.Delete(release.String())
		if saved == nil {
			saved = earlier
		}
		if err := c.saveChanged(ctx, release.Name, saved, record); err != nil || !options.Adopting {
			return err
		}
		return c.retireHelm(ctx, release.Name)
	}, nil
}

func (c *Client) saveChanged(ctx context.Context, name Name, saved, record *Record) error {
	if string(encode(saved)) == string(encode(record)) {
		return nil
	}
	return c.saveRecord(ctx, name, record)
}

func (r *Rendered) describe(record *Record, values secrets.Values) {
	from, metadata := r.first.Chart, &record.Chart.Metadata
	metadata.Name, metadata.Version, metadata.AppVersion = from.Name, from.Version, from.AppVersion
	var ordinary []object
	for _, each := range r.objects {
		if events := eventsOf(each.tree); len(events) == 0 {
			ordinary = append(ordinary, each)
		} else if slices.Contains(events, "pre-delete") || slices.Contains(events, "post-delete") {
			record.Hooks = append(record.Hooks, recordedHook{each.file, string(definition.Marshal(values.Fill(each.tree)))})
		}
	}
	record.Manifest = join(ordinary)
}

// createNamespace makes one that no release owns, and so none deletes, as Helm does. It
// reads first, since a user may have the right to use a namespace and not to create one.
func (c *Client) createNamespace(ctx context.Context, name string) error {
	ref := kubeapi.Namespaces.Ref("", name)
	if _, err := c.api.Get(ctx, ref); err == nil || kubeapi.IsForbidden(err) {
		return nil
	}
	body := definition.Object{"apiVersion": "v1", "kind": ref.Kind, "metadata": definition.Object{"name": name, "labels": definition.Object{"name": name}}}
	if _, err := c.api.Create(ctx, ref, definition.Marshal(body), kubeapi.WriteOptions{Manager: "helm"}); err != nil && !kubeapi.IsConflict(err) {
		return fmt.Errorf("creating the namespace %s: %w", name, err)
	}
	return nil
}
