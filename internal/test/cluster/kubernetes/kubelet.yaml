apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://{{.Dir}}/containerd.sock
podLogsDir: {{.Dir}}/pod-logs
volumePluginDir: {{.Dir}}/volumeplugins
cgroupDriver: cgroupfs
cgroupRoot: /{{.Cgroup}}

# Only the sandbox can reach this kubelet.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}

# Leave the host as it is, and ignore how full its disk is.
failSwapOn: false
makeIPTablesUtilChains: false
oomScoreAdj: 0
resolvConf: ""
evictionHard: {nodefs.available: "0%"}
imageGCHighThresholdPercent: 100

# Room for parallel tests, and a quick eviction for an overfull emptyDir.
maxPods: 500
kubeAPIQPS: 500
kubeAPIBurst: 1000
eventRecordQPS: 500
eventBurst: 1000
registryPullQPS: 0
volumeStatsAggPeriod: 3s
