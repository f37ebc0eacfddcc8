apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: caches.UNIQUE.example.com}
spec:
  group: UNIQUE.example.com
  scope: Namespaced
  names: {kind: Cache, plural: caches}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              properties:
                mode: {type: string, default: auto}
                image: {type: string}
                paused: {type: boolean}
                renewBefore: {type: string}
                cpu: {x-kubernetes-int-or-string: true}
                memory: {x-kubernetes-int-or-string: true}
                nodeSelector: {type: object, additionalProperties: {type: string}}
                hosts: {type: array, items: {type: string}}
                tolerations: {type: array, items: {type: object, properties: {key: {type: string}, value: {type: string}}}}
                values: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: UNIQUE.example.com/v1
kind: Cache
metadata:
  name: blanks
  annotations:
spec:
  mode:
  image:
  nodeSelector:
  hosts:
  tolerations: [{key: a, value: }]
  values: {resources: null, empty: {}}
