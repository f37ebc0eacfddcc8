package cluster

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"terraform-provider-appdeploy/internal/test/cluster/programs"
)

//go:embed yarn/pom.xml
var hadoopPOM []byte

// hadoopJars is named after the list of jars, so that a changed list installs anew.
func hadoopJars() string {
	digest := sha256.Sum256(hadoopPOM)
	return filepath.Join(programs.CacheDir(), fmt.Sprintf("hadoop-%x", digest[:4]))
}

// javaHome is a Java 17: Hadoop 3.4 does not start on the newest ones.
func javaHome() string {
	return "/usr/lib/jvm/java-17-openjdk-" + runtime.GOARCH
}

func installYARN(ctx context.Context) error {
	err := programs.Install(ctx,
		programs.Debian{Package: "openjdk-17-jdk-headless"},
		programs.Debian{Package: "maven", Command: "mvn"},
		programs.Debian{Package: "krb5-kdc", Command: "krb5kdc"},
		programs.Debian{Package: "krb5-admin-server", Command: "kadmin.local"},
		programs.Debian{Package: "krb5-user"},
	)
	if err != nil {
		return err
	}
	if _, err := os.Stat(hadoopJars()); err == nil {
		return nil
	}
	return installHadoop(ctx)
}

func installHadoop(ctx context.Context) error {
	fmt.Fprintln(os.Stderr, "Installing Hadoop with Maven")
	return programs.InstallAt(hadoopJars(), func(jars string) error {
		pom := filepath.Join(filepath.Dir(jars), "pom.xml")
		if err := os.WriteFile(pom, hadoopPOM, 0o644); err != nil {
			return err
		}
		maven := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "--file", pom,
			"dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+jars)
		if printed, err := maven.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", maven, err, printed)
		}
		return nil
	})
}
