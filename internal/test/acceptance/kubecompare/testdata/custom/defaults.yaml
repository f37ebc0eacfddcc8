apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routes.UNIQUE.example.com}
spec:
  group: UNIQUE.example.com
  scope: Namespaced
  names: {kind: Route, plural: routes}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                mode: {type: string, default: auto}
                note: {type: string}
                ratio: {type: number}
                backends:
                  type: array
                  items:
                    type: object
                    properties: {name: {type: string}, weight: {type: integer, default: 1}}
                listeners:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties: {name: {type: string}}
---
apiVersion: UNIQUE.example.com/v1
kind: Route
metadata: {name: web}
spec:
  ratio: 0.50
  backends: [{name: a}, {name: b, weight: 0}]
  listeners: [{name: http}, {name: https}]
