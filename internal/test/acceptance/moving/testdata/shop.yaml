apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {password: ((secret.password))}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  MODE: fast
  SPARE: x # spare
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
---
apiVersion: v1
kind: Service
metadata:
  name: web
  labels:
    tier: front
    spare: x # spare
spec: {selector: {app: web}, ports: [{name: http, port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      automountServiceAccountToken: true # spare
      terminationGracePeriodSeconds: 1
      securityContext: {fsGroup: 1000}
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
        - name: app
          image: $IMAGE
          ports: [{containerPort: 8080}]
          securityContext: {runAsUser: 1000}
          envFrom: [{configMapRef: {name: settings}}]
          env:
            - {name: DATABASE, value: "postgres://shop:((secret.password))@db"}
            - {name: SPARE, value: x} # spare
          volumeMounts: [{name: scratch, mountPath: /scratch}]
