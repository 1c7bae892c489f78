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
            description: |-
              UnitSpec is what the provisioner has decided about a unit, and what operators
              have asked of it.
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
              check:
                description: Check is set while the unit is next to go, if it may
                  have a pre-teardown hook.
                properties:
                  id:
                    description: ID tells this request from earlier ones, whose answers
                      do not count.
                    format: int64
                    type: integer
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
                required:
                - id
                - reason
                type: object
              destroy:
                description: Destroy is written by an operator.
                properties:
                  at:
                    format: date-time
                    type: string
                  by:
                    description: By is the user who asked.
                    maxLength: 256
                    type: string
                  destroyStorage:
                    description: DestroyStorage deletes the unit's volume claims,
                      whatever the policy.
                    type: boolean
                  force:
                    description: Force skips every check, and gives up on the hooks
                      after MaxWaitSeconds.
                    type: boolean
                  maxWaitSeconds:
                    format: int32
                    minimum: 0
                    type: integer
                  with:
                    description: |-
                      With holds the units that the same request names. Each takes a write of its
                      own, and none should be told that another stays.
                    pattern: ^([0-9]{1,10}(-[0-9]{1,10})?(,[0-9]{1,10}(-[0-9]{1,10})?)*)?$
                    type: string
                required:
                - at
                type: object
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
              resolution:
                description: Resolution is written by an operator.
                properties:
                  at:
                    format: date-time
                    type: string
                  by:
                    maxLength: 256
                    type: string
                  hook:
                    description: |-
                      Hook and Stage are what the operator saw. If the unit has moved on, the
                      resolution does nothing.
                    type: string
                  id:
                    description: ID is echoed in the status once the agent has acted
                      on it.
                    format: int64
                    type: integer
                  skip:
                    description: Skip counts the hook as done. Otherwise it is retried
                      at once.
                    type: boolean
                  stage:
                    description: Stage is a sequence of hooks.
                    enum:
                    - setup
                    - restart
                    - idle
                    - refresh
                    - teardown
                    type: string
                required:
                - at
                - hook
                - id
                - stage
                type: object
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
                  forceAt:
                    description: ForceAt is when a forced unit is dead, whatever its
                      hooks are doing.
                    format: date-time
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
              check:
                description: CheckStatus is the agent's answer to a Check.
                properties:
                  hook:
                    description: Hook is pre-teardown, while it is running or due
                      to run again.
                    properties:
                      attempt:
                        description: Attempt counts the times that the hook has been
                          started, from 1.
                        format: int32
                        type: integer
                      error:
                        description: Error says how this attempt failed.
                        maxLength: 2048
                        type: string
                      failures:
                        description: Failures counts the attempts that failed. One
                          that was cut short did not.
                        format: int32
                        type: integer
                      lastOutput:
                        description: LastOutput is the last line that the hook printed.
                        maxLength: 2048
                        type: string
                      name:
                        description: Hook is the name of an event in a unit's life,
                          and of the file that handles it.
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
                  id:
                    format: int64
                    type: integer
                  passed:
                    type: boolean
                required:
                - id
                type: object
              departureHooks:
                description: DepartureHooks are those of them that run when the unit
                  leaves, in order.
                items:
                  description: Hook is the name of an event in a unit's life, and
                    of the file that handles it.
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              finished:
                description: Finished lists the hooks of this stage that have succeeded
                  or been skipped.
                items:
                  description: Hook is the name of an event in a unit's life, and
                    of the file that handles it.
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              history:
                description: History is what a unit's hooks have done, oldest first,
                  within a bounded size.
                properties:
                  attempts:
                    items:
                      description: Attempt is one run of a hook, or one resolution
                        by an operator.
                      properties:
                        by:
                          description: By is the operator who retried or skipped the
                            hook.
                          type: string
                        cutBytes:
                          description: CutBytes is how much output came before Output,
                            and was not kept.
                          format: int64
                          type: integer
                        endedAt:
                          format: date-time
                          type: string
                        error:
                          type: string
                        exitCode:
                          description: ExitCode is absent if the hook could not start,
                            or was ended by a signal.
                          format: int32
                          type: integer
                        hook:
                          description: Hook is the name of an event in a unit's life,
                            and of the file that handles it.
                          type: string
                        id:
                          description: ID is also on the attempt's lines in the container's
                            log, as "run".
                          type: string
                        number:
                          format: int32
                          type: integer
                        outcome:
                          description: Outcome is how an attempt at a hook ended,
                            or what an operator did about it.
                          type: string
                        output:
                          description: Output is the end of what the hook printed.
                          items:
                            description: Chunk is whole lines that were printed on
                              one stream, at about one time.
                            properties:
                              ms:
                                description: Milliseconds is the time since the attempt
                                  started.
                                format: int64
                                type: integer
                              stderr:
                                type: boolean
                              text:
                                type: string
                            required:
                            - ms
                            - text
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        reason:
                          description: Reason is what the hook was given as WINDDOWN_REASON.
                          type: string
                        startedAt:
                          format: date-time
                          type: string
                      required:
                      - hook
                      - id
                      - outcome
                      - startedAt
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  omitted:
                    description: Omitted counts the attempts that were dropped to
                      make room.
                    format: int32
                    type: integer
                type: object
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
              resolved:
                description: Resolved is the ID of the last resolution that the agent
                  has acted on.
                format: int64
                type: integer
              skipped:
                description: Skipped lists the teardown hooks that an operator has
                  skipped.
                items:
                  description: Hook is the name of an event in a unit's life, and
                    of the file that handles it.
                  type: string
                type: array
                x-kubernetes-list-type: atomic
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
                  succeeded or been skipped.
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
