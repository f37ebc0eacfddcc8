package helm

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

const (
	recordType     = "appdeploy/helm-release.v1"
	recordKey      = "release"
	maxRecordBytes = 128 << 20
)

// Record is what the cluster remembers of a release. It is read from Helm's own record, or from
// the Secret that takes that one's place, which has the same fields and the generated values besides.
type Record struct {
	Revision int `json:"version"`
	Chart    struct {
		Metadata struct {
			Name       string `json:"name"`
			Version    string `json:"version"`
			AppVersion string `json:"appVersion"`
		} `json:"metadata"`
	} `json:"chart"`
	Values definition.Object `json:"config"`
	// Manifest lacks the hooks and the chart's crds folder.
	Manifest string `json:"manifest"`
	// Hooks need only be those that a destroy runs, which has neither the chart nor secrets_wo.
	Hooks []recordedHook `json:"hooks"`
	generatedValues
}

// generatedValues lets a Secret that someone has deleted come back with the same password.
type generatedValues struct {
	// Filled holds them by placeholder, and Draws holds the results of template functions, by call and inputs.
	// A Secret's value may be any bytes, which a JSON string cannot hold.
	Filled map[string][]byte          `json:"filled,omitempty"`
	Draws  map[string]json.RawMessage `json:"draws,omitempty"`
}

func (g generatedValues) values() secrets.Values {
	values := secrets.Values{}
	for name, value := range g.Filled {
		values[name] = string(value)
	}
	return values
}

func (g generatedValues) withValues(values secrets.Values) generatedValues {
	g.Filled = map[string][]byte{}
	for name, value := range values {
		g.Filled[name] = []byte(value)
	}
	return g
}

type recordedHook struct {
	Path     string `json:"path"`
	Manifest string `json:"manifest"`
}

func (n Name) recordRef() kubeapi.Ref {
	return kubeapi.Secrets.Ref(n.Namespace, "appdeploy.helm."+n.Release)
}

// Record prefers Helm's record, which exists until the first apply and after a hand-back. Its error may wrap app.ErrNotFound.
func (c *Client) Record(ctx context.Context, name Name) (*Record, error) {
	revisions, err := c.helmRecords(ctx, name.Namespace, labels.Set{"name": name.Release})
	if err != nil {
		return nil, err
	}
	if chosen := runningRevision(revisions); chosen != nil {
		return decodeRecord(chosen)
	}
	record, err := c.OwnRecord(ctx, name)
	if err == nil && record == nil {
		err = fmt.Errorf("the Helm release %s %w; only records in Secrets, Helm's default, are read", name, app.ErrNotFound)
	}
	return record, err
}

// OwnRecord passes over Helm's record, and returns nil if there is none.
func (c *Client) OwnRecord(ctx context.Context, name Name) (*Record, error) {
	live, err := c.api.Get(ctx, name.recordRef())
	if kubeapi.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the release's record: %w", err)
	}
	return decodeRecord(live)
}

func (c *Client) helmRecords(ctx context.Context, namespace string, selected labels.Set) ([]*kubeapi.Object, error) {
	selector := labels.SelectorFromSet(labels.Merge(selected, labels.Set{"owner": "helm"}))
	records, err := c.api.List(ctx, kubeapi.Secrets, namespace, kubeapi.Filter{Labels: selector})
	if err != nil {
		return nil, fmt.Errorf("listing Helm's release records: %w", err)
	}
	return records, nil
}

// runningRevision is the newest that was deployed, or else the newest: a release may be stuck in its first install.
func runningRevision(revisions []*kubeapi.Object) (best *kubeapi.Object) {
	rank := func(record *kubeapi.Object) int {
		number, _ := strconv.Atoi(record.Meta.Labels["version"])
		if record.Meta.Labels["status"] == "deployed" {
			return number + 1<<30
		}
		return number
	}
	for _, record := range revisions {
		if best == nil || rank(record) > rank(best) {
			best = record
		}
	}
	if best != nil && best.Meta.Labels["status"] == "uninstalled" {
		return nil
	}
	return best
}

func decodeRecord(live *kubeapi.Object) (*Record, error) {
	var record Record
	secret, err := kubeapi.Decode[corev1.Secret](live)
	data := secret.Data[recordKey]
	if err == nil && secret.Type != recordType {
		data, err = base64.StdEncoding.DecodeString(string(data))
	}
	if reader, notZipped := gzip.NewReader(bytes.NewReader(data)); err == nil && notZipped == nil {
		data, err = readBounded(reader, maxRecordBytes)
	}
	if err != nil || json.Unmarshal(data, &record) != nil {
		return nil, fmt.Errorf("the release record %s is damaged", live.Ref)
	}
	return &record, nil
}

func (c *Client) saveRecord(ctx context.Context, name Name, record *Record) error {
	ref := name.recordRef()
	body := encode(corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: ref.APIVersion(), Kind: ref.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: ref.Name, Namespace: ref.Namespace},
		Type:       recordType, Data: map[string][]byte{recordKey: compress(encode(record))},
	})
	_, err := c.api.Apply(ctx, ref, body, kubeapi.WriteOptions{Manager: manifest.FieldManager, Force: true})
	if kubeapi.IsNotFound(err) {
		return fmt.Errorf("the namespace %s does not exist: set create_namespace = true, or create it first", name.Namespace)
	} else if err != nil {
		return fmt.Errorf("writing the release's record, %s: %w", ref, err)
	}
	return nil
}

// retireHelm deletes Helm's records of a release, so that helm uninstall cannot delete what Terraform now manages.
func (c *Client) retireHelm(ctx context.Context, name Name) error {
	revisions, err := c.helmRecords(ctx, name.Namespace, labels.Set{"name": name.Release})
	for _, record := range revisions {
		if err := c.api.Delete(ctx, record.Ref, kubeapi.DeleteOptions{UID: record.Meta.UID}); err != nil {
			return fmt.Errorf("deleting Helm's record %s: %w", record.Ref, err)
		}
	}
	return err
}

// Forget deletes all records of a release that has been destroyed.
func (c *Client) Forget(ctx context.Context, name Name) error {
	if err := c.api.Delete(ctx, name.recordRef(), kubeapi.DeleteOptions{}); err != nil {
		return fmt.Errorf("deleting the release's record: %w", err)
	}
	return c.retireHelm(ctx, name)
}

// Rename deletes the records of a release that another replaces. The new one gets the generated values, since it may go on with the old one's data.
func (c *Client) Rename(ctx context.Context, old, successor Name) error {
	record, err := c.OwnRecord(ctx, old)
	if err != nil {
		return err
	}
	if record != nil {
		c.inherited.Store(successor, record.generatedValues)
	}
	return c.Forget(ctx, old)
}
