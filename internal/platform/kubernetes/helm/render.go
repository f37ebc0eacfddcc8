package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/manifest"
	"terraform-provider-appdeploy/internal/secrets"
)

// The functions that tell which file is being executed. Helm's engine does not.
const enterFunction, leaveFunction = "appdeployEnter", "appdeployLeave"

// Release is a chart with all that it is rendered from.
type Release struct {
	Name
	Chart *Chart
	// Values may hold placeholders for secrets_wo.
	Values         definition.Object
	SecretsVersion string
	// Revision is 1 for an install.
	Revision            int
	SkipCRDs, SkipHooks bool
	// Applied is the definition last written, and empty for a new release.
	Applied string
}

// renderer holds what the passes over one release share.
type renderer struct {
	Release
	ctx    context.Context
	client *Client

	loaded       *chart.Chart
	crds         []object
	capabilities *common.Capabilities
	applied      map[manifest.Key]definition.Object
	// public holds, by call, the results that cannot be kept secret.
	public map[string]json.RawMessage
	// parsed holds the objects of each output of a template, since most are the same in every pass.
	parsed map[[2]string][]object
	// answers holds what the cluster said to each lookup, so that every pass sees the same.
	answers map[query]definition.Object
	// missed holds the objects that a lookup did not find, each with the file that asked, and hidden those that it was not shown.
	missed map[manifest.Key]string
	hidden map[manifest.Key]bool
}

// pass is one execution of the templates.
type pass struct {
	*renderer
	// varies says which calls get their second stand-in.
	varies func(call string) bool
	// actual is nil but in the pass with real values.
	actual *actualValues

	frames   []frame
	standIns standIns
	calls    map[string]drawn
	objects  []object
}

// drawn is what a pass has learned of a call.
type drawn struct {
	inputs      string
	public      json.RawMessage
	mayBeNumber bool
}

func (c *Client) newRenderer(ctx context.Context, release Release) (*renderer, error) {
	loaded, err := loader.LoadFiles(release.Chart.files)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(loaded, definition.CloneObject(release.Values)); err != nil {
		return nil, fmt.Errorf("choosing the subcharts: %w", err)
	}
	r := &renderer{
		Release: release, ctx: ctx, client: c, loaded: loaded,
		public: map[string]json.RawMessage{}, parsed: map[[2]string][]object{}, answers: map[query]definition.Object{},
		missed: map[manifest.Key]string{}, hidden: map[manifest.Key]bool{},
	}
	eachChart(loaded, markFiles)
	if err := r.readCRDs(); err != nil {
		return nil, err
	}
	return r, r.readCapabilities()
}

// markFiles adds no line and no output.
func markFiles(each *chart.Chart) {
	each.Templates = slices.Clone(each.Templates)
	for i, file := range each.Templates {
		if file != nil && !strings.HasPrefix(path.Base(file.Name), "_") {
			marked := fmt.Appendf(nil, "{{%s %q}}%s{{%s}}", enterFunction, path.Join(each.ChartFullPath(), file.Name), file.Data, leaveFunction)
			each.Templates[i] = &common.File{Name: file.Name, Data: marked}
		}
	}
}

// mentions reports whether a template could use one of these names.
func (r *renderer) mentions(names ...string) (found bool) {
	eachChart(r.loaded, func(each *chart.Chart) {
		for _, file := range each.Templates {
			found = found || slices.ContainsFunc(names, func(name string) bool { return bytes.Contains(file.Data, []byte(name)) })
		}
	})
	return found
}

func (r *renderer) readCRDs() error {
	if r.SkipCRDs {
		return nil
	}
	files := r.loaded.CRDObjects()
	slices.SortFunc(files, func(a, b chart.CRD) int { return strings.Compare(a.Filename, b.Filename) })
	seen := map[manifest.Key]bool{}
	for _, file := range files {
		objects, err := r.parse(file.Filename, string(file.File.Data))
		if err != nil {
			return err
		}
		for _, crd := range objects {
			// Subcharts may each bring the same CRD, and Helm keeps the first.
			if key := r.keyOf(crd.tree); !seen[key] {
				r.crds, seen[key] = append(r.crds, crd), true
			}
		}
	}
	return nil
}

// appliedObject returns an object of the definition last written, or nil.
func (r *renderer) appliedObject(key manifest.Key) definition.Object {
	if r.applied == nil {
		r.applied = map[manifest.Key]definition.Object{}
		for _, each := range split(r.Applied) {
			r.applied[r.keyOf(each.tree)] = each.tree
		}
	}
	return r.applied[key]
}

// run executes the templates. A nil varies gives every call its first stand-in.
func (r *renderer) run(varies func(call string) bool, actual *actualValues) (*pass, error) {
	p := &pass{renderer: r, varies: varies, actual: actual, standIns: standIns{}, calls: map[string]drawn{}, frames: []frame{{calls: map[string]int{}}}}
	if varies == nil {
		p.varies = func(string) bool { return false }
	}
	values := definition.At[definition.Object](definition.MapStrings(r.Values, func(text string) string {
		given := secrets.Values{}
		for _, name := range secrets.PlaceholderNames(text) {
			given[name] = p.given(name)
		}
		return given.FillText(text)
	}))
	options := common.ReleaseOptions{Name: r.Name.Release, Namespace: r.Namespace, Revision: r.Revision, IsInstall: r.Revision == 1, IsUpgrade: r.Revision > 1}
	top, err := commonutil.ToRenderValuesWithSchemaValidation(r.loaded, values, options, r.capabilities, varies != nil || actual != nil)
	if err != nil {
		return p, err
	}
	outputs, err := engine.Engine{CustomTemplateFuncs: p.functions()}.RenderWithContext(r.ctx, r.loaded, top)
	if err != nil {
		return p, err
	}
	for _, file := range slices.Sorted(maps.Keys(outputs)) {
		if strings.HasSuffix(file, "NOTES.txt") {
			continue
		}
		output := [2]string{file, outputs[file]}
		if _, known := r.parsed[output]; !known {
			objects, err := r.parse(file, outputs[file])
			if err != nil {
				return p, err
			}
			if err := r.keepRunningEnds(objects); err != nil {
				return p, err
			}
			r.parsed[output] = slices.DeleteFunc(objects, func(each object) bool { return r.SkipHooks && len(eventsOf(each.tree)) > 0 })
		}
		p.objects = append(p.objects, r.parsed[output]...)
	}
	return p, nil
}

func (p *pass) seed(call string) string {
	return fmt.Sprint(call, p.varies(call))
}

// given returns a value of secrets_wo, or its stand-in. What a chart derives from one follows secrets_wo_version.
func (p *pass) given(name string) string {
	if p.actual != nil {
		return p.actual.given[name]
	}
	return p.standIns.issue(standIn{given: name, inputs: shortHash(name, p.SecretsVersion)}, p.seed("secrets_wo "+name)+p.SecretsVersion, 32)
}
