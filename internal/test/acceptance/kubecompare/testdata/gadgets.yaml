apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.UNIQUE.example.com}
spec:
  group: UNIQUE.example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema: &schema
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                mode: {type: string, default: auto}
                version: {type: string}
                replicas: {type: integer}
                suspend: {type: boolean}
                memory:
                  anyOf: [{type: integer}, {type: string}]
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                tls:
                  type: object
                  properties: {issuer: {type: string}, host: {type: string}, port: {type: integer, default: 443}}
                selector: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
                backends:
                  type: array
                  items:
                    type: object
                    properties: {name: {type: string}, zone: {type: string}, weight: {type: integer, default: 1}}
                listeners:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties: {name: {type: string}, host: {type: string}}
    - {name: v1beta1, served: true, storage: false, schema: *schema}
