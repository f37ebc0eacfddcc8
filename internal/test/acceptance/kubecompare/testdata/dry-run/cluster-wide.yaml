# Stored, these would disturb the other tests on the cluster.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.UNIQUE.example.com}
spec:
  group: UNIQUE.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: false
  service: {namespace: UNIQUE, name: api}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: UNIQUE}
spec:
  type: Limited
  limited: {limitResponse: {type: Queue, queuing: {}}}
