# An operator's bundle, as its generators write it. The webhook matches only a group that does not exist.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: stores.UNIQUE.example.com
  annotations: {controller-gen.kubebuilder.io/version: v0.16.0}
  creationTimestamp: null
spec:
  group: UNIQUE.example.com
  scope: Namespaced
  names: {kind: Store, listKind: StoreList, plural: stores, singular: store}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object, properties: {}}
            spec:
              type: object
              default: {}
              x-kubernetes-validations: []
              properties:
                matchType:
                  type: string
                  enum:
                    - "!="
                    - =
                    - =~
                seed: {type: integer, format: int64, minimum: -9223372036854775808, maximum: 9223372036854775807}
                note: {type: string, nullable: true, default: null, example: null}
                size:
                  anyOf: [{type: integer}, {type: string}]
                  x-kubernetes-int-or-string: true
                either:
                  type: object
                  properties: {a: {type: string}}
                  oneOf: [{required: [a], properties: {}}, {not: {anyOf: [{required: [a], description: ""}]}}]
                limits:
                  type: object
                  additionalProperties: {type: object, description: "", nullable: false, required: [], properties: {}}
                open: {type: object, additionalProperties: true}
                hosts: {type: array, items: {type: string}, uniqueItems: false, minItems: 0, x-kubernetes-list-map-keys: []}
status:
  acceptedNames: {kind: "", plural: ""}
  conditions: null
  storedVersions: null
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: UNIQUE-bundle, creationTimestamp: null}
webhooks:
  - name: validate.example.com
    sideEffects: None
    admissionReviewVersions: [v1, v1beta1]
    matchConditions: []
    namespaceSelector: {matchExpressions: }
    clientConfig: {caBundle: Cg==, service: {namespace: UNIQUE, name: hook, path: /validate}}
    rules: [{apiGroups: [nothing.example.com], apiVersions: [v1], resources: [things], operations: [CREATE]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: UNIQUE-bundle}
webhooks:
---
apiVersion: v1
kind: Secret
metadata: {name: hook-certificate}
