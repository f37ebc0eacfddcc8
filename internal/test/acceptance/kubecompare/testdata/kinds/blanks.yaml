# What charts write where a value is unset.
---
# Source: shop/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop
  labels:
  annotations:
    {}
imagePullSecrets:
secrets: []
---
# Source: shop/templates/disabled.yaml
---
apiVersion: v1
kind: Secret
metadata: {name: shop, annotations: null}
type:
data:
  wrapped: |
    YWJj
    ZGVm
stringData: {}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop}
data:
  empty.conf: |-
binaryData:
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: shop}
rules:
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: shop}
roleRef: {apiGroup: "", kind: Role, name: shop}
subjects: []
---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec:
  type: NodePort
  clusterIP:
  loadBalancerIP:
  loadBalancerSourceRanges: []
  externalIPs: []
  externalTrafficPolicy: ""
  sessionAffinity: None
  sessionAffinityConfig: {}
  ipFamilyPolicy: PreferDualStack
  ipFamilies: []
  publishNotReadyAddresses: false
  ports:
    - {name: dns, port: 53, protocol: UDP, targetPort: dns, nodePort: null}
    - {name: dns-tcp, port: 53, protocol: "", targetPort: 0, nodePort: 0}
  selector: {app: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop, creationTimestamp: null}
spec:
  replicas: 0
  revisionHistoryLimit:
  strategy: {type: Recreate, rollingUpdate: null}
  selector: {matchLabels: {app: shop}, matchExpressions: []}
  template:
    metadata:
      creationTimestamp: null
      labels: {app: shop}
      annotations:
    spec:
      serviceAccountName:
      priorityClassName: ""
      schedulerName: ""
      runtimeClassName:
      dnsPolicy:
      dnsConfig: {options: [{name: ndots, value: "2"}, {name: edns0}]}
      hostAliases: []
      imagePullSecrets:
        - name:
      nodeSelector: {}
      tolerations: []
      topologySpreadConstraints: []
      affinity:
        podAffinity:
        nodeAffinity: {}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 1
              podAffinityTerm: {labelSelector: {matchLabels: {app: shop}}, namespaces: [], topologyKey: kubernetes.io/hostname}
      securityContext: {fsGroup: 1001, supplementalGroups: [], sysctls: [], seLinuxOptions: null}
      initContainers:
      containers:
        - name: app
          image: "registry.example:5000/shop"
          imagePullPolicy: ""
          command: []
          args: ["--flag", "", null]
          envFrom:
          env:
            - {name: UNSET, value: }
            - {name: EMPTY, value: "", valueFrom: null}
            - {name: LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 0}}}
            - {name: CORES, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1}}}
          ports:
            - {name: dns, containerPort: 53, protocol: UDP, hostPort: null}
            - {containerPort: 53, hostPort: 0, hostIP: ""}
          lifecycle: {}
          startupProbe:
          readinessProbe: {httpGet: {path: "", port: 80, httpHeaders: [], scheme: }, initialDelaySeconds: 0, timeoutSeconds: 0}
          resources: {limits: {memory: 1.5Gi, ephemeral-storage: 2e9, cpu: .5}, requests: {}}
          securityContext: {seLinuxOptions: {}, capabilities: {add: [], drop: [ALL]}, runAsGroup: 0}
          volumeMounts: [{name: tmp, mountPath: /tmp, subPath: , readOnly: false}]
      volumes:
        - {name: tmp, emptyDir: }
        - {name: memory, emptyDir: {medium: "", sizeLimit: 1024Mi}}
        - {name: config, configMap: {name: shop, defaultMode: 0440, items: []}}
        - {name: all, projected: {sources: []}}
status: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: shop-db}
spec:
  replicas: 0
  serviceName:
  podManagementPolicy: ""
  updateStrategy: {type: RollingUpdate, rollingUpdate: {}}
  selector: {matchLabels: {app: shop-db}}
  template:
    metadata: {labels: {app: shop-db}, annotations: {}}
    spec:
      imagePullSecrets: [{}]
      containers: [{name: app, image: "app:1", resources: }]
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data, annotations: , labels: {}, creationTimestamp: null}
      spec: {accessModes: ["ReadWriteOnce"], storageClassName: , selector: , resources: {requests: {storage: "8192Mi"}}}
      status: {}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: shop}
spec:
  schedule: "0 0 29 2 *"
  timeZone:
  startingDeadlineSeconds:
  suspend: false
  jobTemplate:
    metadata: {creationTimestamp: null}
    spec:
      parallelism: 1
      template: {metadata: {}, spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: elsewhere}
  minReplicas:
  maxReplicas: 2
  metrics:
  behavior: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop}
spec: {minAvailable: , maxUnavailable: 25%, selector: {matchLabels: {app: shop}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: shop}
spec:
  podSelector:
  egress: [{}]
  ingress:
    - from: [{podSelector: {matchLabels: }}, {namespaceSelector: {}, podSelector: }]
      ports:
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop}
spec:
  ingressClassName:
  tls: [{hosts: [shop.example.com], secretName: }]
  rules:
    - host: ""
      http: {paths: [{path: , pathType: ImplementationSpecific, backend: {service: {name: shop, port: {name: , number: 53}}}}]}
