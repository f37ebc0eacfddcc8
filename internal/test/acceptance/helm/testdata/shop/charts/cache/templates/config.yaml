apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-cache}
data:
  kubernetes: {{ .Capabilities.KubeVersion.Version | quote }}
  hasJobs: {{ .Capabilities.APIVersions.Has "batch/v1/Job" | quote }}
  hasBetaJobs: {{ .Capabilities.APIVersions.Has "batch/v1beta1" | quote }}
