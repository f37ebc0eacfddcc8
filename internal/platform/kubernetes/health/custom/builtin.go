package custom

import (
	"strings"
	"sync"
)

// builtinRules holds the rules of the table by Kind.group.
var builtinRules = sync.OnceValue(func() Rules {
	rules := Rules{}
	for _, entry := range table {
		for kind := range strings.FieldsSeq(entry.kinds) {
			rules[kind+"."+entry.group] = &entry.Rule
		}
	}
	return rules
})

// byConditions is for a kind whose conditions follow the conventions, and whose controller always reports.
var byConditions = Rule{Conventional: true, OwnsNoPods: true}

// table holds the built-in rules. Each follows its operator's API types or status documentation, and the guide on custom kinds lists them.
var table = []struct {
	operator, group, kinds string
	Rule
}{
	{"Argo Rollouts", "argoproj.io", "Rollout", Rule{
		Stopped: `spec.paused`,
		// A Rollout that takes its template from a Deployment has a second generation to catch up with.
		InProgress: `has(spec.workloadRef) && metadata.annotations['rollout.argoproj.io/workload-generation'] != status.workloadObservedGeneration`,
		// An invalid spec may only name a Service or a template that is yet to come.
		Failed:  `conditions.Progressing.reason in ['ProgressDeadlineExceeded', 'RolloutAborted'] || status.phase == 'Degraded' && !has(conditions.InvalidSpec)`,
		Blocked: `has(conditions.InvalidSpec)`,
		// Releases before 1.0 write no phase. The phase Paused is a step of the rollout, which goes on after a time or a promotion.
		Ready: `has(status.phase) ? status.phase == 'Healthy' : conditions.Available.status == 'True' && !has(status.pauseConditions) &&
			status.updatedReplicas == status.replicas && status.?stableRS.orValue(status.currentPodHash) == status.currentPodHash`,
		Message:    `status.message`,
		Expected:   `spec.?replicas.orValue(1)`,
		ReadyCount: `status.?updatedReplicas.orValue(0) < status.?availableReplicas.orValue(0) ? status.?updatedReplicas.orValue(0) : status.?availableReplicas.orValue(0)`,
		CurrentSet: `metadata.name + '-' + status.currentPodHash`,
	}},
	{"Argo Rollouts", "argoproj.io", "AnalysisRun Experiment", Rule{
		Failed: `status.phase in ['Failed', 'Error']`, Blocked: `status.phase == 'Inconclusive'`, Completed: `status.phase == 'Successful'`,
		Message: `status.message`, RunsToEnd: true,
	}},
	{"Argo Workflows", "argoproj.io", "Workflow", Rule{
		Failed: `status.phase in ['Failed', 'Error']`, Completed: `status.phase == 'Succeeded'`, Message: `status.message`, QuotesApp: true, RunsToEnd: true,
	}},
	{"cert-manager", "cert-manager.io", "Certificate", Rule{
		InProgress: `conditions.Issuing.status == 'True' && conditions.Ready.status != 'True'`,
		// A new Certificate is not ready for a moment before Issuing is set.
		Blocked: `conditions.Ready.status == 'False'`, Ready: `conditions.Ready.status == 'True'`, OwnsNoPods: true,
	}},
	{"cert-manager", "cert-manager.io", "Issuer ClusterIssuer", blockedUnless("Ready")},
	{"CloudNativePG", "postgresql.cnpg.io", "Cluster", Rule{
		Stopped: `conditions['cnpg.io/hibernation'].status == 'True'`,
		Failed:  `status.phase.contains('unrecoverable')`,
		Blocked: `status.phase.matches('(?i)invalid|plugin|user action|cannot|unable')`,
		Ready:   `conditions.Ready.status == 'True' && status.phase == 'Cluster in healthy state'`,
		Message: `status.phase + (has(status.phaseReason) ? ': ' + status.phaseReason : '')`,
		Master:  `status.currentPrimary`, Expected: `spec.instances`, ReadyCount: `status.?readyInstances.orValue(0)`,
	}},
	{"Cluster API", "cluster.x-k8s.io", "MachinePool", Rule{
		// Scaling, unlike ScalingUp and ScalingDown, is the work of a cloud's own autoscaler, and no part of a rollout.
		Ready: `status.phase == 'Scaling' && conditions.Ready.status == 'True'`, Expected: `null`, Conventional: true, OwnsNoPods: true,
	}},
	{"Elastic Cloud on Kubernetes", "elasticsearch.k8s.elastic.co", "Elasticsearch", Rule{
		Failed:  `status.phase == 'Invalid'`,
		Blocked: `status.phase == 'Stalled' || status.phase == 'Ready' && status.health == 'red'`,
		// A single node has nowhere to put a replica shard, and so stays yellow.
		Ready:      `status.phase == 'Ready' && (status.health == 'green' || status.health == 'yellow' && size(spec.nodeSets) == 1 && spec.nodeSets[0].count == 1)`,
		Message:    `'phase: ' + status.phase + ', health: ' + status.?health.orValue('unknown')`,
		Expected:   `spec.nodeSets.map(set, set.?count.orValue(0))`,
		ReadyCount: `status.?availableNodes.orValue(0)`,
	}},
	{"External Secrets", "external-secrets.io", "ExternalSecret SecretStore ClusterSecretStore", blockedUnless("Ready")},
	{"Flink Kubernetes Operator", "flink.apache.org", "FlinkDeployment", Rule{
		Stopped: `status.lifecycleState == 'SUSPENDED' || !has(status.lifecycleState) && status.jobStatus.state == 'SUSPENDED'`,
		Failed:  `status.lifecycleState in ['FAILED', 'ROLLED_BACK'] || status.jobStatus.state == 'FAILED'`,
		Blocked: `status.jobManagerDeploymentStatus == 'ERROR' || status.jobStatus.state in ['FAILING', 'RESTARTING'] ||
			size(status.error) > 0 && status.?lifecycleState.orValue('') != 'STABLE'`,
		Completed: `status.lifecycleState == 'STABLE' && status.jobStatus.state == 'FINISHED'`,
		// A session cluster has no job. Early releases of the operator write no lifecycleState.
		Ready:   `status.?lifecycleState.orValue('STABLE') == 'STABLE' && (status.jobStatus.state == 'RUNNING' || !has(spec.job) && status.jobManagerDeploymentStatus == 'READY')`,
		Message: `status.error`, QuotesApp: true, Phase: `status.lifecycleState`,
		Expected: `status.taskManager.replicas`, ReadyCount: `status.jobManagerDeploymentStatus == 'READY' ? status.taskManager.replicas : 0`,
	}},
	{"Flux", "helm.toolkit.fluxcd.io", "HelmRelease", flux},
	{"Flux", "kustomize.toolkit.fluxcd.io", "Kustomization", flux},
	{"Gateway API", "gateway.networking.k8s.io", "Gateway", Rule{
		InProgress:   `conditions.Accepted.status == 'True' && !has(conditions.Programmed) && !has(conditions.Ready)`,
		Conventional: true,
	}},
	{"Gateway API", "gateway.networking.k8s.io", "GatewayClass HTTPRoute GRPCRoute TLSRoute TCPRoute UDPRoute", byConditions},
	{"Gloo Edge", "gateway.solo.io", "Gateway MatchableHttpGateway RouteOption RouteTable VirtualHostOption VirtualService", gloo},
	{"Gloo Edge", "gloo.solo.io", "Proxy Settings Upstream UpstreamGroup", gloo},
	{"KEDA", "keda.sh", "ScaledObject", Rule{
		Stopped: `conditions.Paused.status == 'True'`,
		Blocked: `conditions.Ready.status == 'False' || conditions.Fallback.status == 'True'`, Ready: `conditions.Ready.status == 'True'`,
		Message: `conditions.Fallback.status == 'True' ? conditions.Fallback.message : ''`, OwnsNoPods: true,
	}},
	{"Knative Serving", "serving.knative.dev", "Service", Rule{
		// Knative keeps Ready unknown while it works. It goes back on false only if the revision recovers by itself.
		Blocked: `conditions.Ready.status == 'False'`, Ready: `conditions.Ready.status == 'True'`,
		Message: `conditions.Ready.message`, QuotesApp: true, CurrentSet: `status.latestCreatedRevisionName + '-deployment'`,
	}},
	{"KubeRay", "ray.io", "RayCluster", Rule{
		Stopped: `conditions.RayClusterSuspended.status == 'True' || status.state == 'suspended'`,
		Blocked: `conditions.ReplicaFailure.status == 'True' || status.state == 'failed'`,
		// Releases before 1.3 write only the state.
		Ready:  `has(conditions.HeadPodReady) ? conditions.HeadPodReady.status == 'True' && conditions.RayClusterProvisioned.status == 'True' : status.state == 'ready'`,
		Master: `status.head.podName`, Expected: `status.?desiredWorkerReplicas.orValue(0)`, ReadyCount: `status.?readyWorkerReplicas.orValue(0)`,
	}},
	{"KubeRay", "ray.io", "RayJob", Rule{
		Stopped:    `status.jobDeploymentStatus == 'Suspended' || status.jobStatus == 'STOPPED'`,
		InProgress: `status.jobDeploymentStatus == 'Retrying'`,
		Failed:     `status.jobDeploymentStatus in ['Failed', 'ValidationFailed'] || status.jobDeploymentStatus == 'Complete' && status.jobStatus == 'FAILED'`,
		Completed:  `status.jobDeploymentStatus == 'Complete'`,
		Ready:      `status.jobDeploymentStatus == 'Running' && status.jobStatus == 'RUNNING'`,
		Message:    `(has(status.reason) ? status.reason + ': ' : '') + status.message`, QuotesApp: true, Phase: `status.jobDeploymentStatus`,
		Master:   `status.rayClusterStatus.head.podName`,
		Expected: `status.rayClusterStatus.desiredWorkerReplicas`, ReadyCount: `status.rayClusterStatus.?readyWorkerReplicas.orValue(0)`,
	}},
	{"OpenShift", "apps.openshift.io", "DeploymentConfig", Rule{
		Stopped:  `spec.paused`,
		Failed:   `conditions.Progressing.status == 'False' && conditions.Progressing.reason in ['ProgressDeadlineExceeded', 'RolloutCancelled']`,
		Blocked:  `conditions.Progressing.status == 'False' || conditions.ReplicaFailure.status == 'True'`,
		Ready:    `conditions.Progressing.reason == 'NewReplicationControllerAvailable' || spec.replicas == 0 && status.replicas == 0`,
		Expected: `spec.?test.orValue(false) ? 0 : spec.?replicas.orValue(1)`, ReadyCount: `status.?availableReplicas.orValue(0)`,
		CurrentSet: `metadata.name + '-' + string(status.latestVersion)`,
	}},
	{"OpenShift", "route.openshift.io", "Route", byConditions},
	{"Operator Lifecycle Manager", "operators.coreos.com", "Subscription", Rule{
		Blocked: `['ResolutionFailed', 'InstallPlanFailed', 'BundleUnpackFailed', 'CatalogSourcesUnhealthy'].exists(name, conditions[name].status == 'True')`,
		// An installed operator runs on while its upgrade awaits an approval, and after its InstallPlan has been removed.
		Ready:        `size(status.installedCSV) > 0 && (status.state == 'AtLatestKnown' || conditions.InstallPlanPending.reason == 'RequiresApproval')`,
		Conventional: true, OwnsNoPods: true,
	}},
	{"Prometheus Operator", "monitoring.coreos.com", "Prometheus PrometheusAgent Alertmanager ThanosRuler", Rule{
		Stopped: `spec.paused`,
		// A first start has no ready pod for a while, and the pods tell whether that is more than a start.
		Blocked:  `conditions.Reconciled.status == 'False' || conditions.Available.status == 'False' && !(conditions.Available.reason in ['NoPodReady', 'SomePodsNotReady'])`,
		Ready:    `conditions.Available.status == 'True'`,
		Expected: `spec.?replicas.orValue(1) * spec.?shards.orValue(1)`, ReadyCount: `status.?availableReplicas.orValue(0)`,
	}},
	{"Sealed Secrets", "bitnami.com", "SealedSecret", blockedUnless("Synced")},
	{"Spark Operator", "sparkoperator.k8s.io", "SparkApplication", Rule{
		Stopped: `status.applicationState.state == 'SUSPENDED'`,
		// The operator submits again if the restart policy says so.
		Failed: `status.applicationState.state == 'FAILED' ||
			status.applicationState.state == 'SUBMISSION_FAILED' && spec.?restartPolicy.?type.orValue('Never') == 'Never'`,
		Blocked:   `status.applicationState.state in ['SUBMISSION_FAILED', 'FAILING']`,
		Completed: `status.applicationState.state == 'COMPLETED'`, Ready: `status.applicationState.state == 'RUNNING'`,
		Message: `status.applicationState.errorMessage`, QuotesApp: true, Phase: `status.applicationState.state`, Master: `status.driverInfo.podName`,
		// With dynamic allocation, only the minimum of executors is expected.
		Expected: `spec.?dynamicAllocation.?enabled.orValue(false) ||
			spec.?sparkConf.orValue({}).exists(key, key.endsWith('dynamicAllocation.enabled') && spec.sparkConf[key] == 'true') ?
			spec.?dynamicAllocation.?minExecutors.orValue(0) : spec.executor.?instances.orValue(1)`,
		ReadyCount: `size(status.?executorState.orValue({}).filter(pod, status.executorState[pod] == 'RUNNING'))`,
	}},
	{"Strimzi", "kafka.strimzi.io", "Kafka KafkaConnect KafkaMirrorMaker2 KafkaBridge", strimzi(false)},
	{"Strimzi", "kafka.strimzi.io", "KafkaTopic KafkaUser", strimzi(true)},
	{"Tekton", "tekton.dev", "PipelineRun TaskRun", Rule{
		Failed: `conditions.Succeeded.status == 'False'`, Completed: `conditions.Succeeded.status == 'True'`,
		Message: `conditions.Succeeded.message`, QuotesApp: true, RunsToEnd: true,
	}},
}

// blockedUnless is for a kind with one condition, whose controller keeps trying while that is false.
func blockedUnless(condition string) Rule {
	return Rule{Blocked: "conditions." + condition + ".status == 'False'", Ready: "conditions." + condition + ".status == 'True'", OwnsNoPods: true}
}

// flux labels what it deploys, and sets no owner references.
var flux = Rule{
	Stopped: `spec.suspend`, InProgress: `conditions.Ready.reason == 'DependencyNotReady'`,
	Failed: `conditions.Stalled.status == 'True'`, Blocked: `conditions.Ready.status == 'False'`, Ready: `conditions.Ready.status == 'True'`, OwnsNoPods: true,
}

// gloo once wrote the numbers of its states: 1 is accepted, 2 rejected and 3 a warning.
var gloo = Rule{Blocked: `status.state in [2, 3]`, Ready: `status.state == 1`, Message: `status.reason`, Conventional: true, OwnsNoPods: true}

// strimzi leaves Ready out while NotReady is true.
func strimzi(ownsNoPods bool) Rule {
	return Rule{
		Stopped: `conditions.ReconciliationPaused.status == 'True'`, InProgress: `conditions.NotReady.reason == 'Creating'`,
		Blocked: `conditions.NotReady.status == 'True' || conditions.Ready.status == 'False'`, Ready: `conditions.Ready.status == 'True'`,
		Message: `conditions.NotReady.message`, OwnsNoPods: ownsNoPods,
	}
}
