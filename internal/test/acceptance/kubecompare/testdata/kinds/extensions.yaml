# The rules here match only a group that does not exist.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.UNIQUE.example.com, creationTimestamp: null}
spec:
  group: UNIQUE.example.com
  scope: Namespaced
  preserveUnknownFields: false
  names: {kind: Widget, plural: widgets, shortNames: []}
  versions:
    - name: v1
      served: true
      storage: true
      deprecated: false
      subresources: {status: {}}
      additionalPrinterColumns: [{name: Size, type: number, jsonPath: .spec.size, priority: 0}]
      schema:
        openAPIV3Schema:
          type: object
          description: ""
          properties:
            spec:
              type: object
              required: []
              properties:
                size: {type: number, minimum: 0, maximum: 10.0, nullable: false}
                tags: {type: array, items: {type: string}, default: []}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
status: {acceptedNames: {kind: "", plural: ""}, conditions: [], storedVersions: []}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: UNIQUE}
webhooks:
  - name: mutate.example.com
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {service: {namespace: UNIQUE, name: hook}, caBundle: ""}
    rules: [{apiGroups: [nothing.example.com], apiVersions: [v1], resources: [things], operations: [UPDATE, CREATE]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: UNIQUE}
webhooks:
  - name: validate.example.com
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {service: {namespace: UNIQUE, name: hook, path: /validate}}
    rules: [{apiGroups: [nothing.example.com], apiVersions: [v1], resources: [things], operations: [CREATE]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: UNIQUE}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [nothing.example.com], apiVersions: [v1], resources: [things], operations: [CREATE]}]
  validations: [{expression: "true"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: UNIQUE}
spec: {policyName: UNIQUE, validationActions: [Warn, Audit], matchResources: {}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: UNIQUE}
spec:
  priorityLevelConfiguration: {name: workload-low}
  rules: [{subjects: [{kind: User, user: {name: nobody}}], nonResourceRules: [{verbs: [get], nonResourceURLs: [/nothing]}]}]
