apiVersion: apps/v1
kind: Deployment
metadata: {name: deployment}
spec:
  replicas: 0
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec: {
      tolerations: [{key: a, value: b}], topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}],
      securityContext: {seccompProfile: {type: RuntimeDefault}},
      volumes: [{name: a, configMap: {name: a}}, {name: b, secret: {secretName: b}}, {name: c, persistentVolumeClaim: {claimName: c}},
        {name: d, projected: {sources: [{serviceAccountToken: {path: t}}]}}, {name: e, hostPath: {path: /e}}],
      initContainers: [{name: init, image: $IMAGE, securityContext: {capabilities: {drop: [ALL]}}}],
      containers: [{name: app, image: $IMAGE, resources: {limits: {cpu: 500m, memory: 64Mi}},
        env: [{name: A, valueFrom: {secretKeyRef: {name: b, key: k}}}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}},
          {name: C, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}],
        livenessProbe: {httpGet: {port: 80}}, readinessProbe: {tcpSocket: {port: 80}}, lifecycle: {preStop: {exec: {command: ["true"]}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: stateful-set-v1}
spec:
  replicas: 0
  serviceName: b
  revisionHistoryLimit: 0 # HashiCorp's default, which means something else than Kubernetes' own
  selector: {matchLabels: {app: b}}
  template:
    metadata: {labels: {app: b}}
    spec: {containers: [{name: app, image: $IMAGE}]}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: daemonset}
spec:
  selector: {matchLabels: {app: c}}
  template:
    metadata: {labels: {app: c}}
    spec: {nodeSelector: {"no": where}, containers: [{name: app, image: $IMAGE}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job-v1}
spec:
  template:
    metadata: {labels: {app: d}}
    spec: {nodeSelector: {"no": where}, restartPolicy: Never, containers: [{name: app, image: $IMAGE}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: cron-job-v1}
spec:
  schedule: 0 0 30 2 *
  jobTemplate: {spec: {template: {metadata: {labels: {app: e}}, spec: {restartPolicy: Never, containers: [{name: app, image: $IMAGE}]}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: pod-v1}
spec: {nodeSelector: {"no": where}, containers: [{name: app, image: $IMAGE}]}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: replication-controller-v1}
spec:
  replicas: 0
  selector: {app: f}
  template:
    metadata: {labels: {app: f}}
    # The grace period is HashiCorp's default too.
    spec: {terminationGracePeriodSeconds: 0, containers: [{name: app, image: $IMAGE}]}
---
apiVersion: v1
kind: Service
metadata: {name: service-v1}
spec: {type: NodePort, selector: {app: a}, ports: [{port: 80}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: service-account}
---
apiVersion: v1
kind: Secret
metadata: {name: secret}
stringData: {a: b}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: config-map-v1}
data: {a: b}
---
apiVersion: v1
kind: Endpoints
metadata: {name: endpoints-v1}
subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]
---
apiVersion: v1
kind: LimitRange
metadata: {name: limit-range-v1}
spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 9Gi}}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: resource-quota-v1}
spec: {hard: {services.loadbalancers: 9}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: persistent-volume-claim-v1}
spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: $NAMESPACE-moved}
spec: {storageClassName: $NAMESPACE, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /none}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: horizontal-pod-autoscaler-v1}
spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: horizontal-pod-autoscaler-v2}
spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none},
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: pod-disruption-budget-v1}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: a}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: ingress-v1}
spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: $NAMESPACE-moved}
spec: {controller: example.com/none}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: network-policy-v1}
spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: role-v1}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: role-binding-v1}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: none}
subjects: [{kind: ServiceAccount, name: a, namespace: $NAMESPACE}, {kind: User, name: b}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: $NAMESPACE-moved}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $NAMESPACE-moved}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: none}
subjects: [{kind: ServiceAccount, name: a, namespace: $NAMESPACE}, {kind: User, name: b}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: $NAMESPACE-moved}
value: 5
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: $NAMESPACE-moved}
handler: none
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: $NAMESPACE-moved}
provisioner: example.com/none
allowVolumeExpansion: true # HashiCorp's default too
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: $NAMESPACE-moved}
spec: {attachRequired: false}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NAMESPACE-moved}
webhooks:
  - {name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: a, namespace: $NAMESPACE}},
    rules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [nones]}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: $NAMESPACE-moved}
webhooks:
  - {name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: a, namespace: $NAMESPACE}},
    rules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [nones]}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: $NAMESPACE-moved}
