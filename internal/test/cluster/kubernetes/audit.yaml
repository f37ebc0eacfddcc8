apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  # The cluster's own parts would drown out the tests.
  - level: None
    users: [cluster, "system:apiserver"]
  - level: Metadata
