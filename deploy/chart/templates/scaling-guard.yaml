# This policy denies an edit of a StatefulSet that would remove the pod of an alive or dying
# unit. The API server evaluates it itself, once for each Application in the namespace, so
# it works even while the controller is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: winddown-scaling
  {{- include "winddown.metadata" $ }}
spec:
  # With Fail, a missing Application CRD would deny writes to every StatefulSet.
  failurePolicy: Ignore
  paramKind:
    apiVersion: winddown.dev/v1alpha1
    kind: Application
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [statefulsets, statefulsets/scale]
  matchConditions:
    - name: its-application
      expression: params.metadata.name == request.name
    # The controller is exempt. It decides from a live read of the Units, which is newer than
    # the Application status that this policy uses.
    - name: not-the-controller
      expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:winddown'
  variables:
    - name: status
      expression: params.status
    # The request is for the whole StatefulSet, and not for its scale subresource.
    - name: whole
      expression: request.kind.kind == 'StatefulSet'
    # The new and the old range of ordinals, each as [start, end). A Scale object has no
    # start, so that comes from the Application's status. It also omits replicas if they are 0.
    - name: ranges
      expression: >-
        (oldObject == null ? [object] : [object, oldObject]).map(o,
          [variables.whole ? o.spec.?ordinals.?start.orValue(0) : variables.status.?firstOrdinal.orValue(0), o.?spec.?replicas.orValue(0)]
        ).map(r, {'start': r[0], 'replicas': r[1], 'end': r[0] + r[1]})
    - name: new
      expression: variables.ranges[0]
    - name: old
      expression: "oldObject == null ? {'start': 0, 'replicas': 0, 'end': 0} : variables.ranges[1]"
    - name: scale
      expression: params.spec.?scale.orValue(variables.old.replicas)
    - name: wantsHold
      expression: "params.spec.?directScaling.orValue('') == 'Hold' && !has(params.metadata.deletionTimestamp)"
    # Under Hold, the pods are held, and so the replicas may be anything.
    - name: holding
      expression: variables.wantsHold && variables.status.?holding.orValue(false)
    - name: living
      expression: "variables.status.?living.orValue({'start': 0, 'end': 0})"
    # The edit would remove the pod of a unit that the status lists as alive or dying.
    - name: dropsLiving
      expression: >-
        variables.living.end > 0 && (
          variables.new.start > variables.living.start && (oldObject == null || variables.new.start > variables.old.start) ||
          !variables.holding && variables.new.end < variables.living.end && (oldObject == null || variables.new.end < variables.old.end))
    # The edit would remove a pod while the status is out of date. Just after an Application
    # is created or scaled, pods that its status does not list yet may already have started.
    - name: dropsUnseen
      expression: >-
        oldObject != null && !has(params.metadata.deletionTimestamp) && variables.old.replicas > 0 &&
        variables.status.?observedGeneration.orValue(0) < params.metadata.generation && (
          variables.new.start > variables.old.start ||
          !variables.holding && variables.new.end < variables.old.end && (!has(variables.status.conditions) || variables.new.replicas < variables.scale))
    - name: command
      expression: >-
        '"winddown scale-application ' + request.name + ' ' + string(variables.new.replicas) + ' --namespace ' + request.namespace + '"'
  validations:
    - expression: "!variables.dropsLiving && !variables.dropsUnseen"
      reason: Forbidden
      messageExpression: >-
        'this would leave a unit of ' + request.name + ' without a pod before its teardown hooks have run: ' + (
          oldObject == null ?
            'create it with ordinals ' + string(variables.living.start) + ' to ' + string(variables.living.end - 1) +
            ', and then change its size with "winddown scale-application"' :
          variables.new.start != variables.old.start ?
            'leave spec.ordinals.start as it is; "winddown scale-application" removes the units with the highest ordinals' :
          variables.whole && variables.new.replicas == 1 ?
            "the replicas would become 1, as they also do when a manifest stops naming them, and winddown's webhook did not answer: " +
            'try again once it does; if you do mean 1, run ' + variables.command :
          params.spec.?directScaling.orValue('') == 'Follow' ?
            "winddown's webhook did not answer, so try again, or run " + variables.command :
            'run ' + variables.command + ', and let it finish')
    # Deny raising replicas above the scale together with a change of the pod template. The extra
    # pods would never become ready, and a rollout starts with the highest ordinal.
    - expression: >-
        oldObject == null || !variables.whole || !has(variables.status.occupied) || has(params.metadata.deletionTimestamp) || variables.holding ||
        variables.new.replicas <= variables.scale || variables.new.end <= variables.status.occupied.end ||
        object.spec.template == oldObject.spec.template
      reason: Forbidden
      messageExpression: >-
        'the scale of ' + request.name + ' is ' + string(variables.scale) + ', so with ' + string(variables.new.replicas) +
        ' replicas the extra pods would wait in init, and the rollout would never pass them: set replicas to ' +
        string(variables.scale) + ', or first run ' + variables.command
    - expression: "!variables.holding || variables.new.replicas <= 10000"
      reason: Forbidden
      message: an application can have at most 10000 units
    # Deny setting whenScaled: Delete while pods are being removed, or can be at any time, because
    # Kubernetes would delete their claims. Hold can come into effect at any time once it is asked for, and
    # it is back in effect at once if it is asked for again before the controller has ended it.
    - expression: >-
        oldObject == null || !variables.whole || !has(variables.status.occupied) ||
        !variables.wantsHold && !variables.status.?holding.orValue(false) &&
          variables.status.occupied.end <= variables.new.end && oldObject.status.replicas <= variables.new.replicas ||
        object.spec.?persistentVolumeClaimRetentionPolicy.?whenScaled.orValue('') != 'Delete' ||
        oldObject.spec.?persistentVolumeClaimRetentionPolicy.?whenScaled.orValue('') == 'Delete'
      reason: Forbidden
      messageExpression: >-
        'whenScaled: Delete would delete the volumes of units that leave ' + request.name +
        ', even if their teardown did not succeed: keep Retain, and set spec.teardown.storage to Delete in the Application'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: winddown-scaling
  {{- include "winddown.metadata" $ }}
spec:
  policyName: winddown-scaling
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
