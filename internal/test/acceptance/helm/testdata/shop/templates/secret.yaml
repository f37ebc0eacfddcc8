{{- $old := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
{{- if and .Release.IsUpgrade (not $old) }}{{ fail "the password is lost" }}{{ end }}
{{- $drawn := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
data:
  kept: {{ if $old }}{{ $old.data.kept }}{{ else }}{{ randAlphaNum 12 | b64enc | quote }}{{ end }}
  drawn: {{ $drawn | b64enc }}
  token: {{ .Values.token | b64enc }}
stringData:
  url: postgres://shop:{{ $drawn }}@{{ .Values.database | default "db" }}/shop
