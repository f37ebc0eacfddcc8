{{- $hooks := dict "a-second" "pre-install,pre-upgrade,pre-rollback 2" "b-first" "pre-install,pre-upgrade -1" "welcome" "post-install 0" "upgraded" "post-upgrade 0" "drain" "pre-delete 0" "goodbye" "post-delete 0" "undo" "pre-rollback 0" "undone" "post-rollback 0" "check" "test 0" }}
{{- range $name, $hook := ternary $hooks dict .Values.hooks }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}
  annotations:
    helm.sh/hook: {{ first (splitList " " $hook) }}
    helm.sh/hook-weight: {{ last (splitList " " $hook) | quote }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  restartPolicy: Never
  containers:
    - name: hook
      image: {{ $.Values.image }}
      command: [{{ ne $name $.Values.failingHook | quote }}]
{{- end }}
