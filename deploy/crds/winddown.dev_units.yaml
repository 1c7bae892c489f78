---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: units.winddown.dev
spec:
  group: winddown.dev
  names:
    categories:
    - winddown
    kind: Unit
    listKind: UnitList
    plural: units
    shortNames:
    - wdunit
    singular: unit
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.life
      name: Life
      type: string
    - jsonPath: .status.stage
      name: Stage
      type: string
    - jsonPath: .status.hook.name
      name: Hook
      type: string
    - jsonPath: .status.hook.attempt
      name: Attempt
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.hook.lastOutput
      name: Output
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Unit is one incarnation of a member of an application. It is named after its
          pod, and outlives that pod's restarts. The provisioner writes its spec, and
          the agent in the pod writes its status.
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
            description: UnitSpec is what the provisioner has decided about a unit.
            properties:
              adopted:
                description: |-
                  Adopted marks a unit whose workload ran before it had this Unit. Its data
                  is live, so it never runs the hooks of a new unit.
                type: boolean
              adoptedPod:
                description: |-
                  AdoptedPod is a pod whose agent was running when its Unit was lost, and
                  which carries on under this one.
                type: string
              application:
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              hooks:
                description: Hooks pins the hooks that the unit runs.
                properties:
                  path:
                    description: Path is a folder in the hook image.
                    type: string
                  revision:
                    description: Revision names an immutable ConfigMap.
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                type: object
              life:
                description: Life is how far a unit is on its way out. It only moves
                  forward.
                enum:
                - alive
                - dying
                - dead
                type: string
                x-kubernetes-validations:
                - message: 'life only moves forward: alive, dying, dead'
                  rule: self == oldSelf || oldSelf == 'alive' || self == 'dead'
              namespaceUID:
                description: NamespaceUID is what hooks are given as JUJU_MODEL_UUID.
                type: string
              ordinal:
                description: Ordinal is a pod's position in its StatefulSet.
                format: int32
                minimum: 0
                type: integer
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              released:
                description: |-
                  Released marks a unit that winddown is letting go of: its pod is admitted
                  and ready, and runs no hooks.
                type: boolean
              storage:
                items:
                  description: Storage is one of a unit's volumes.
                  properties:
                    name:
                      description: Name is that of the volume claim template.
                      type: string
                    reused:
                      description: Reused is true when an earlier unit used the volume.
                      type: boolean
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              teardown:
                description: Teardown is set when the unit stops being alive.
                properties:
                  batch:
                    description: Batch holds the units that were chosen to die together.
                    pattern: ^([0-9]{1,10}(-[0-9]{1,10})?(,[0-9]{1,10}(-[0-9]{1,10})?)*)?$
                    type: string
                  deleteClaims:
                    description: |-
                      DeleteClaims are the volume claims to delete once the pod is gone. They
                      are listed by UID, because a successor's claims have the same names.
                    items:
                      description: |-
                        UID is a type that holds unique ID values, including UUIDs.  Because we
                        don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                        intent and helps make sure that UIDs and names do not get conflated.
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  drainDelay:
                    type: string
                  reason:
                    description: Reason says why a unit's workload is about to stop.
                    type: string
                  roster:
                    description: Roster says who stays and who leaves.
                    properties:
                      departing:
                        description: Departing are the units that are leaving, in
                          this batch or a later one.
                        pattern: ^([0-9]{1,10}(-[0-9]{1,10})?(,[0-9]{1,10}(-[0-9]{1,10})?)*)?$
                        type: string
                      plannedUnits:
                        description: PlannedUnits is the scale being moved to.
                        format: int32
                        type: integer
                      survivors:
                        description: Survivors are the units that stay after all batches.
                        pattern: ^([0-9]{1,10}(-[0-9]{1,10})?(,[0-9]{1,10}(-[0-9]{1,10})?)*)?$
                        type: string
                    type: object
                  since:
                    description: Since is when the unit stopped being alive.
                    format: date-time
                    type: string
                required:
                - reason
                - since
                type: object
            required:
            - application
            - life
            - ordinal
            type: object
            x-kubernetes-validations:
            - message: 'only winddown starts a teardown: use winddown scale-application'
              rule: self.life == 'alive' || has(self.teardown)
          status:
            description: UnitStatus is the agent's record of its progress.
            properties:
              admitted:
                description: Admitted is true once any pod has passed the gate as
                  this unit.
                type: boolean
              finished:
                description: Finished lists the hooks of this stage that have succeeded.
                items:
                  description: Hook is the name of an event in a unit's life, and
                    of the file that handles it.
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              hook:
                description: Hook is the hook that is running, or that is due to run
                  again.
                properties:
                  attempt:
                    description: Attempt counts the times that the hook has been started,
                      from 1.
                    format: int32
                    type: integer
                  error:
                    description: Error says how this attempt failed.
                    maxLength: 2048
                    type: string
                  failures:
                    description: Failures counts the attempts that failed. One that
                      was cut short did not.
                    format: int32
                    type: integer
                  lastOutput:
                    description: LastOutput is the last line that the hook printed.
                    maxLength: 2048
                    type: string
                  name:
                    description: Hook is the name of an event in a unit's life, and
                      of the file that handles it.
                    type: string
                  retryAt:
                    description: RetryAt is when a failed hook runs again.
                    format: date-time
                    type: string
                  startedAt:
                    description: StartedAt is when this attempt began.
                    format: date-time
                    type: string
                required:
                - attempt
                - name
                - startedAt
                type: object
              hooks:
                description: Hooks are the hooks that the agent last loaded.
                properties:
                  path:
                    description: Path is a folder in the hook image.
                    type: string
                  revision:
                    description: Revision names an immutable ConfigMap.
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                type: object
              pod:
                description: Pod is the last pod to be admitted. Only its agent runs
                  hooks.
                type: string
              problem:
                description: Problem says why the hooks cannot be run as they are.
                maxLength: 2048
                type: string
              stage:
                description: Stage is the sequence of hooks that the unit is in.
                enum:
                - setup
                - restart
                - idle
                - refresh
                - teardown
                type: string
              teardownComplete:
                description: TeardownComplete is true once every teardown hook has
                  succeeded.
                type: boolean
              warning:
                description: Warning is a doubt about a folder of hooks in the image.
                maxLength: 2048
                type: string
            type: object
            x-kubernetes-validations:
            - message: a teardown cannot be undone
              rule: '!has(oldSelf.stage) || oldSelf.stage != ''teardown'' || (has(self.stage)
                && self.stage == ''teardown'')'
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
