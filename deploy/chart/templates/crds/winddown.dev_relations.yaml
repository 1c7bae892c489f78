---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
    helm.sh/resource-policy: keep
  name: relations.winddown.dev
spec:
  group: winddown.dev
  names:
    categories:
    - winddown
    kind: Relation
    listKind: RelationList
    plural: relations
    shortNames:
    - wdrel
    singular: relation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.provider.application
      name: Provider
      type: string
    - jsonPath: .spec.requirer.application
      name: Requirer
      type: string
    - jsonPath: .spec.id
      name: ID
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Relation connects an endpoint that one Application provides to one that another requires, in the same namespace.
          The units of both then run relation hooks, and read each other's data. Deleting it ends that. winddown deletes it
          when either Application is deleted.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec names the two endpoints.
            properties:
              id:
                description: |-
                  ID is the number by which hooks know the relation. Leave it out: the controller sets it once both endpoints exist
                  and fit each other, and both applications have their Units. The relation begins then. It is in the spec so that a
                  backup keeps it.
                format: int32
                minimum: 100
                type: integer
              provider:
                description: Provider is the endpoint that has the role provides.
                properties:
                  application:
                    description: Application is the name of an Application.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  endpoint:
                    description: Endpoint is a key of that Application's spec.endpoints.
                    maxLength: 63
                    pattern: ^[a-z][-_a-z0-9]*$
                    type: string
                required:
                - application
                - endpoint
                type: object
              requirer:
                description: Requirer is the endpoint that has the role requires.
                properties:
                  application:
                    description: Application is the name of an Application.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  endpoint:
                    description: Endpoint is a key of that Application's spec.endpoints.
                    maxLength: 63
                    pattern: ^[a-z][-_a-z0-9]*$
                    type: string
                required:
                - application
                - endpoint
                type: object
            required:
            - provider
            - requirer
            type: object
            x-kubernetes-validations:
            - message: 'an application cannot be related to itself: use a peer relation'
              rule: self.provider.application != self.requirer.application
            - message: 'a relation that has an id cannot be changed: delete it, and
                create another'
              rule: '!has(oldSelf.id) || has(self.id) && self.id == oldSelf.id &&
                self.provider == oldSelf.provider && self.requirer == oldSelf.requirer'
          status:
            default:
              observedGeneration: 0
            description: Status says whether the units have joined the relation, or
              else why not.
            properties:
              conditions:
                description: |-
                  Conditions are Ready, Reconciling and Stalled, of which one is true. Ready means that every unit has joined the
                  relation. It stays true when units are added later.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the metadata.generation that this
                  status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
