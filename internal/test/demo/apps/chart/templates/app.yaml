apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData:
  PASSWORD: {{ randAlphaNum 24 | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: {{ .Values.image }}
          command: [httpd, -f, -p, "8080"]
          envFrom: [{secretRef: {name: {{ .Release.Name }}}}]
