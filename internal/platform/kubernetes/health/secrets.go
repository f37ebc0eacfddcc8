package health

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/definition"
	"terraform-provider-appdeploy/internal/platform/kubernetes/kubeapi"
	"terraform-provider-appdeploy/internal/secrets"
)

// ConfidentialAnnotation is on the objects that hold a write-only secret, and on their app's workloads. It lists the
// object's own secrets.Paths.
const ConfidentialAnnotation = "appdeploy/confidential"

// source is one thing that adds to what an app could know.
type source func(*secrets.Known)

func knownFrom(verdicts []verdict) *secrets.Known {
	return secrets.Know(func(known *secrets.Known) {
		for _, judged := range verdicts {
			known.Public(judged.Key)
			for _, learn := range judged.sources {
				learn(known)
			}
		}
	})
}

// learnObject adds an object's environment, and its write-only secrets.
func learnObject(object *kubeapi.Object) source {
	return func(known *secrets.Known) {
		tree, _ := definition.Unmarshal(object.JSON) // It has been decoded once already.
		known.Definition(tree)
		known.MarkedIn(tree, secrets.ReadMark(definition.At[string](tree, "metadata", "annotations", ConfidentialAnnotation)))
	}
}

// hasAppWords reports whether a verdict quotes the app, which may have printed any Secret that it reads.
func (v verdict) hasAppWords() bool {
	inContainer := func(c app.Container) bool { return c.Message.FromApp() }
	inFailure := func(f *app.Failure) bool {
		return f != nil && (f.Message.FromApp() || slices.ContainsFunc(f.Containers, inContainer))
	}
	return inFailure(v.lastFailure) ||
		slices.ContainsFunc(v.Problems, func(p app.Problem) bool { return p.Output.FromApp() || inFailure(p.Failure) }) ||
		slices.ContainsFunc(v.instances, func(i app.Instance) bool {
			return i.Message.FromApp() || slices.ContainsFunc(i.Containers, inContainer)
		})
}

// learnConfigs reads the Secrets and ConfigMaps that a workload's pods read or mount. A pod of an
// earlier revision, or one that a webhook has changed, may have others than the template.
func (l *look) learnConfigs(ctx context.Context, uses map[kubeapi.Ref]configUse, pods []*corev1.Pod) []source {
	var sources []source
	// firstRun is when the earliest run began whose termination message is still there.
	firstRun := l.now
	for _, pod := range pods {
		addUses(uses, pod.Namespace, pod.Spec)
		for _, c := range containersOf(pod) {
			if end := c.lastEnd(); end != nil && end.Message != "" && end.StartedAt.After(pod.CreationTimestamp.Add(-time.Minute)) && end.StartedAt.Time.Before(firstRun) {
				firstRun = end.StartedAt.Time
			}
			sources = append(sources, func(known *secrets.Known) {
				for _, variable := range c.spec.Env {
					known.Variable(variable.Name, variable.Value)
				}
			})
		}
	}
	for key, use := range uses {
		config, err := l.readConfig(ctx, key)
		switch {
		case err != nil && use.byController:
		case kubeapi.IsNotFound(err) && (use.optional || key.Kind != kubeapi.Secrets.Kind):
		case kubeapi.IsNotFound(err):
			sources = append(sources, unreadable(key, "no longer exists"))
		case err != nil && (key.Kind == kubeapi.Secrets.Kind || use.variables != nil):
			sources = append(sources, unreadable(key, "could not be read, which takes the right to get it"))
		case err != nil:
		case key.Kind == kubeapi.Secrets.Kind && writtenAt(config.ObjectMeta).After(firstRun.Add(time.Second)):
			sources = append(sources, config.learn(key, use), unreadable(key, "has changed since the container ran"))
		default:
			sources = append(sources, config.learn(key, use))
		}
	}
	return sources
}

func usesOf(w *workload) map[kubeapi.Ref]configUse {
	uses := map[kubeapi.Ref]configUse{}
	addUses(uses, w.meta.Namespace, w.template.Spec)
	return uses
}

// learnCustomConfigs reads the Secrets that a custom object's spec names, and those of its pods: its controller's words may quote any of them.
func (l *look) learnCustomConfigs(ctx context.Context, c *customObject) []source {
	uses := map[kubeapi.Ref]configUse{}
	definition.WalkStrings(c.tree["spec"], func(path definition.Path, name string) {
		// The names in use are secretName, passwordSecret, secretKeyRef.name, secrets[0].name and the like.
		if c.object.Namespaced && namesSecret.MatchString(path.String()) && len(validation.IsDNS1123Subdomain(name)) == 0 && len(uses) < maxNamedSecrets {
			uses[kubeapi.Secrets.Ref(c.meta.Namespace, name)] = configUse{optional: true, byController: !c.reading.Words.FromApp()}
		}
	})
	sources := l.learnConfigs(ctx, uses, c.pods)
	if c.reading.Words.FromApp() {
		return append(sources, func(known *secrets.Known) {
			known.LogCommand(fmt.Sprintf("kubectl describe -n %s %s.%s %s", c.meta.Namespace, c.object.Plural, c.object.Group, c.meta.Name))
		})
	}
	return sources
}

const maxNamedSecrets = 20

var namesSecret = regexp.MustCompile(`(?i)secret(name|ref)?$|secret(s\[\d+\]|keyref|ref)?\.name$`)

func unreadable(key kubeapi.Ref, why string) source {
	return func(known *secrets.Known) { known.Unreadable(key.String() + " " + why) }
}

// configUse is how pods use a Secret or ConfigMap.
type configUse struct {
	// variables names the variable of each entry that has one. With envFrom, the name of "" is the prefix of all.
	variables map[string]string
	optional  bool
	// byController is true if no app is known to read it, so that it is no reason to withhold an app's words.
	byController bool
}

func addUses(uses map[kubeapi.Ref]configUse, namespace string, pod corev1.PodSpec) {
	use := func(resource kubeapi.Resource, name string, optional *bool, entryAndVariable ...string) {
		key := resource.Ref(namespace, name)
		used := uses[key]
		used.byController = false
		if used.optional = optional != nil && *optional; len(entryAndVariable) > 0 {
			put(&used.variables, entryAndVariable[0], entryAndVariable[1])
		}
		uses[key] = used
	}
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, variable := range c.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				use(kubeapi.Secrets, from.SecretKeyRef.Name, from.SecretKeyRef.Optional, from.SecretKeyRef.Key, variable.Name)
			} else if from != nil && from.ConfigMapKeyRef != nil {
				use(kubeapi.ConfigMaps, from.ConfigMapKeyRef.Name, nil, from.ConfigMapKeyRef.Key, variable.Name)
			}
		}
		for _, from := range c.EnvFrom {
			if from.SecretRef != nil {
				use(kubeapi.Secrets, from.SecretRef.Name, from.SecretRef.Optional, "", from.Prefix)
			} else if from.ConfigMapRef != nil {
				use(kubeapi.ConfigMaps, from.ConfigMapRef.Name, nil, "", from.Prefix)
			}
		}
	}
	for _, volume := range pod.Volumes {
		switch {
		case volume.Secret != nil:
			use(kubeapi.Secrets, volume.Secret.SecretName, volume.Secret.Optional)
		case volume.ConfigMap != nil:
			use(kubeapi.ConfigMaps, volume.ConfigMap.Name, nil)
		case volume.Projected != nil && !strings.HasPrefix(volume.Name, "kube-api-access-"):
			for _, projected := range volume.Projected.Sources {
				if projected.Secret != nil {
					use(kubeapi.Secrets, projected.Secret.Name, projected.Secret.Optional)
				} else if projected.ConfigMap != nil {
					use(kubeapi.ConfigMaps, projected.ConfigMap.Name, nil)
				}
			}
		}
	}
}

// config is a Secret or a ConfigMap, with its values decoded.
type config struct {
	metav1.ObjectMeta `json:"metadata"`
	Data              map[string]string `json:"data"`
}

// readConfig asks for the one object: a shared list would fetch every Secret of the namespace.
func (l *look) readConfig(ctx context.Context, key kubeapi.Ref) (config, error) {
	return l.memory.configs.For(key).Get(ctx, l.now.Add(-evidenceInterval), func(ctx context.Context) (config, error) {
		object, err := l.api.Get(ctx, key)
		if err != nil {
			return config{}, err
		}
		read, err := kubeapi.Decode[config](object)
		for entry, value := range read.Data {
			if key.Resource == kubeapi.Secrets {
				read.Data[entry] = secrets.DecodeBase64(value)
			}
		}
		return read, err
	})
}

func (c config) learn(key kubeapi.Ref, use configUse) source {
	return func(known *secrets.Known) {
		prefix, all := use.variables[""]
		for entry, value := range c.Data {
			variable := use.variables[entry]
			if variable == "" && all {
				variable = prefix + entry
			}
			switch isSecret := key.Kind == kubeapi.Secrets.Kind; {
			case isSecret && variable != "":
				known.Secret("$"+variable, value)
			case isSecret:
				known.Secret(fmt.Sprintf("(%s of Secret %s)", entry, key.Name), value)
			case variable != "":
				known.Variable(variable, value)
			default:
				known.Definition(value)
			}
		}
		for _, path := range secrets.ReadMark(c.Annotations[ConfidentialAnnotation]) {
			if path.Is("data", "*") {
				known.Marked(c.Data[path[1].Field])
			}
		}
	}
}
