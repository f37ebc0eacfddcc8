# The server reads these as empty strings. kubectl apply drops them before it sends the object.
apiVersion: v1
kind: ConfigMap
metadata: {name: null-entries, labels: {release: null}}
data: {unset: null}
---
apiVersion: v1
kind: Secret
metadata: {name: null-entries}
data: {unset: null}
