apiVersion: v1
kind: Namespace
metadata: {name: UNIQUE-more}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, labels: {}, finalizers: []}
data: {blank: "", "on": "010", text: "héllo\n  wörld\n"}
binaryData: {bytes: AAEC}
---
apiVersion: v1
kind: Secret
metadata: {name: keys}
data: {a: YQ==, overruled: YQ==, empty: ""}
stringData: {overruled: b}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: runner}
automountServiceAccountToken: false
imagePullSecrets: [{name: registry}]
---
apiVersion: v1
kind: Secret
metadata: {name: runner-token, annotations: {kubernetes.io/service-account.name: default}}
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits}
spec:
  limits: [{type: Container, max: {cpu: 2000m}, min: {memory: 1Mi}, default: {ephemeral-storage: 1Gi}}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: quota}
spec: {hard: {pods: 1000, requests.cpu: 0.5}, scopes: [NotTerminating]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [pods, configmaps], verbs: [list, get], resourceNames: []}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {kind: Role, name: reader}
subjects: [{kind: User, name: ada}, {kind: Group, name: team}, {kind: ServiceAccount, name: runner, apiGroup: ""}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "UNIQUE:part", labels: {part-of: UNIQUE}}
rules: [{nonResourceURLs: [/healthz], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "UNIQUE:aggregate", namespace: written-by-a-chart}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: UNIQUE}}]}
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: UNIQUE}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "UNIQUE:part"}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: UNIQUE}
value: 0
globalDefault: false
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: UNIQUE}
handler: sandbox
overhead: {podFixed: {cpu: 0.25}}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: leader}
spec: {}
