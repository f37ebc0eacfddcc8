package cluster

import "path/filepath"

// Java is the program that runs the cluster, for a test that runs an engine's own client.
func (y *YARNCluster) Java() string { return filepath.Join(javaHome(), "bin", "java") }
