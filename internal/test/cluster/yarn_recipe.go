package cluster

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"embed"
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"
)

const (
	envYARNDir = "APPDEPLOY_TEST_YARN_DIR"
	// The shared cluster's ports start here, and those of a test's own cluster at privateYARNPorts.
	sharedYARNPorts  = 8080
	privateYARNPorts = 8180
)

//go:embed yarn/*.properties yarn/krb5.conf
var yarnTemplates embed.FS

func init() {
	recipes["yarn"] = recipe{install: installYARN, start: func(ctx context.Context, site *site) (map[string]string, error) {
		return map[string]string{envYARNDir: site.dir}, yarnLayout{Dir: site.dir, ports: sharedYARNPorts}.start(ctx, site)
	}}
}

// YARNOptions are what may differ from the shared cluster.
type YARNOptions struct {
	// ACLs lets users submit to the default queue only.
	ACLs bool
	// Kerberos makes the web APIs ask for SPNEGO.
	Kerberos bool
	// NoUpgrades leaves service upgrades off, as Hadoop does by default.
	NoUpgrades bool
	// History is how many ended applications the ResourceManagers remember. Zero leaves Hadoop's default.
	History int
}

// yarnLayout places one cluster: ZooKeeper, two ResourceManagers and a NodeManager. The templates read it.
type yarnLayout struct {
	YARNOptions
	Dir   string
	ports int
}

type yarnManager struct {
	ID                                     string
	Web, Client, Scheduler, Tracker, Admin int
}

func (m yarnManager) url() string { return fmt.Sprintf("http://localhost:%d", m.Web) }

func (l yarnLayout) Managers() []yarnManager {
	managers := make([]yarnManager, 2)
	for i := range managers {
		port := l.ports + 8 + i
		managers[i] = yarnManager{fmt.Sprintf("rm%d", i+1), port, port + 2, port + 4, port + 6, port + 8}
	}
	return managers
}

func (l yarnLayout) ZooKeeperPort() int { return l.ports }
func (l yarnLayout) NodePort() int      { return l.ports + 1 }
func (l yarnLayout) LocalizerPort() int { return l.ports + 2 }
func (l yarnLayout) KDCPort() int       { return l.ports + 3 }
func (l yarnLayout) HDFSPort() int      { return l.ports + 4 }
func (l yarnLayout) WebHDFSPort() int   { return l.ports + 5 }
func (l yarnLayout) Realm() string      { return "APPDEPLOY.TEST" }
func (l yarnLayout) confDir() string    { return filepath.Join(l.Dir, "conf") }
func (l yarnLayout) krb5Conf() string   { return filepath.Join(l.confDir(), "krb5.conf") }
func (l yarnLayout) Classpath() string  { return l.confDir() + ":" + hadoopJars() + "/*" }

// JavaOptions trade speed in the long run for a quick, cheap start.
func (l yarnLayout) JavaOptions() string {
	return "--add-opens=java.base/java.lang=ALL-UNNAMED -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData " +
		"-XX:-PrintWarnings -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote " +
		"-Djava.net.preferIPv4Stack=true -Djava.security.krb5.conf=" + l.krb5Conf()
}

func (l yarnLayout) start(ctx context.Context, site *site) error {
	if err := l.configure(site); err != nil {
		return err
	}
	if l.Kerberos {
		if err := l.startKDC(ctx, site); err != nil {
			return err
		}
	}
	err := errors.Join(
		l.startJava(site, "zookeeper", "-Dzookeeper.admin.enableServer=false", "-Dzookeeper.forceSync=no", "-Dzookeeper.maxClientCnxns=0",
			"org.apache.zookeeper.server.ZooKeeperServerMain", fmt.Sprint(l.ZooKeeperPort()), site.path("zookeeper"), "2000", "0"),
		l.startManager(site, "rm1"),
		l.startManager(site, "rm2"),
		l.startJava(site, "nm", "org.apache.hadoop.yarn.server.nodemanager.NodeManager"),
	)
	if err != nil {
		return err
	}
	api, err := l.connect(yarnAdministrator)
	if err != nil {
		return err
	}
	return site.await(ctx, "rm1", api.checkReady)
}

func (l yarnLayout) startManager(site *site, id string) error {
	return l.startJava(site, id, "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager")
}

func (l yarnLayout) startJava(site *site, name string, args ...string) error {
	options := append(strings.Fields(l.JavaOptions()), "-Xms128m", "-Xmx768m", "-cp", site.path("conf-"+name)+":"+l.Classpath())
	cmd := exec.Command(filepath.Join(javaHome(), "bin", "java"), append(options, args...)...) //nolint:noctx // it outlives the start
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "JAVA_HOME=" + javaHome(),
		"HADOOP_HOME=" + l.Dir, "HADOOP_YARN_HOME=" + l.Dir, "HADOOP_CONF_DIR=" + l.confDir(),
	}
	return site.daemon(name, cmd)
}

func (l yarnLayout) configure(site *site) error {
	templates, err := template.ParseFS(yarnTemplates, "yarn/*")
	if err != nil {
		return err
	}
	files := map[string]string{}
	for _, source := range templates.Templates() {
		var text strings.Builder
		if err := source.Execute(&text, l); err != nil {
			return err
		}
		if name, isProperties := strings.CutSuffix(source.Name(), ".properties"); isProperties && name != "log4j" {
			files["conf/"+name+".xml"] = hadoopXML(text.String())
		} else {
			files["conf/"+source.Name()] = text.String()
		}
	}
	// A ResourceManager's web proxy reads the files anew, and cannot tell two managers on one host apart without this.
	for _, manager := range l.Managers() {
		own := strings.TrimPrefix(hadoopXML("yarn.resourcemanager.ha.id="+manager.ID), "<configuration>\n")
		files["conf-"+manager.ID+"/yarn-site.xml"] = strings.Replace(files["conf/yarn-site.xml"], "</configuration>\n", own, 1)
	}
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	if err := errors.Join(tar.NewWriter(compressed).Close(), compressed.Close()); err != nil {
		return err
	}
	files["framework.tar.gz"] = archive.String()
	return site.write(files)
}

func hadoopXML(properties string) string {
	var text strings.Builder
	for line := range strings.Lines(properties) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), "="); found && !strings.HasPrefix(name, "#") {
			fmt.Fprintf(&text, "  <property><name>%s</name><value>%s</value></property>\n", name, html.EscapeString(value))
		}
	}
	return "<configuration>\n" + text.String() + "</configuration>\n"
}
