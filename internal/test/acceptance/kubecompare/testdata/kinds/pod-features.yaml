# Every part of a pod that has a default or is respelled, with the defaults left out.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: features
  annotations: null
spec:
  minReadySeconds: 0
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  selector:
    matchLabels: {app: features}
    matchExpressions: [{key: tier, operator: In, values: [web, api]}]
  template:
    metadata:
      labels: {app: features, tier: web}
      annotations: {}
    spec:
      serviceAccount: runner
      hostNetwork: false
      affinity: {}
      imagePullSecrets: [{name: registry}]
      hostAliases: [{ip: 192.0.2.1, hostnames: [a.example]}]
      tolerations: [{key: dedicated, value: web}, {operator: Exists}]
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}}
        - {maxSkew: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}
      initContainers:
        - {name: untagged, image: "registry.example:5000/team/app", env: []}
        - {name: latest, image: "app:latest", restartPolicy: Always, startupProbe: {grpc: {port: 9000}}}
        - {name: digest, image: "app@sha256:0000000000000000000000000000000000000000000000000000000000000000"}
        - {name: latest-digest, image: "app:latest@sha256:0000000000000000000000000000000000000000000000000000000000000000"}
        - {name: unparsable, image: "REPLACE_ME"}
        - {name: template-left-in, image: "${REGISTRY}/app:latest"}
        - {name: capital-host, image: "REGISTRY/app"}
      containers:
        - name: app
          image: app:1
          args: [serve, ""]
          securityContext: {runAsUser: 0, capabilities: {drop: [NET_RAW, ALL], add: []}}
          ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53}, {name: http, containerPort: 80, hostPort: 0}]
          resources:
            limits: {cpu: 1000m, memory: 1.7Gi, ephemeral-storage: 1000M}
            requests: {cpu: 0.0001, memory: 128974848}
          envFrom: [{configMapRef: {name: settings}, prefix: ""}]
          env:
            - {name: EMPTY, value: ""}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
            - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
            - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: a, optional: true}}}
          livenessProbe: {httpGet: {port: http}, timeoutSeconds: 0, initialDelaySeconds: 0}
          readinessProbe: {tcpSocket: {port: 80}}
          lifecycle: {preStop: {httpGet: {port: 80}}, postStart: {sleep: {seconds: 1}}}
          volumeMounts: [{name: settings, mountPath: /b, readOnly: false}, {name: settings, mountPath: /a, subPath: ""}]
      volumes:
        - {name: sourceless}
        - {name: null-source, emptyDir: null}
        - {name: scratch, emptyDir: {medium: "", sizeLimit: 0.5Gi}}
        - {name: settings, configMap: {name: settings}}
        - {name: keys, secret: {secretName: keys, items: [{key: a, path: a, mode: 0400}]}}
        - {name: host, hostPath: {path: /tmp}}
        - {name: facts, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
        - {name: projected, projected: {sources: [{serviceAccountToken: {path: token}}, {configMap: {name: settings}}]}}
        - {name: ephemeral, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}}}
        - {name: iscsi, iscsi: {targetPortal: "192.0.2.1:3260", iqn: "iqn.2001-04.com.example:a", lun: 0}}
        - {name: rbd, rbd: {monitors: ["192.0.2.1:6789"], image: a}}
        - {name: azure, azureDisk: {diskName: a, diskURI: "https://disks.example/a.vhd"}}
        - {name: scaleio, scaleIO: {gateway: "https://gateway.example", system: a, volumeName: a, secretRef: {name: keys}}}
