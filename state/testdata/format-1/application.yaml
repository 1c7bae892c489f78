apiVersion: winddown.dev/v1alpha1
kind: Application
metadata:
  annotations:
    winddown.dev/format: "1"
  creationTimestamp: "2026-12-25T09:57:21Z"
  finalizers:
  - winddown.dev/teardown
  generation: 5
  name: db
  namespace: prod
  resourceVersion: "15851"
  uid: 250217bd-f985-4609-ac75-ce6de57b4d49
spec:
  agentImage: local.test/winddown:t1798192303
  config:
    shards: 90
  directScaling: Refuse
  hooks:
    configMap: db-own
    container: db
    secret: db-secrets
  onDelete: Release
  options:
    shards:
      default: 9
      type: int
  pebble:
  - db
  scale: 1
  teardown:
    drainDelay: 1h
    storage: Retain
status:
  agentImage: local.test/winddown:t1798192303
  conditions:
  - lastTransitionTime: "2026-12-25T09:57:35Z"
    message: 'waiting for db/1: draining'
    observedGeneration: 5
    reason: TearingDown
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-25T09:57:35Z"
    message: 'waiting for db/1: draining'
    observedGeneration: 5
    reason: TearingDown
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-25T09:57:22Z"
    message: ""
    observedGeneration: 5
    reason: TearingDown
    status: "False"
    type: Stalled
  controllerImage: local.test/winddown:t1798192303
  hookRevision: db-hooks-0954bb89dda6bd78
  leadership:
    ordinal: 0
    term: 1
    uid: b4ea3f47-e5be-4bde-99a6-4070fd7df545
  living:
    end: 2
    start: 0
  observedGeneration: 5
  occupied:
    end: 2
    start: 0
  ordered: true
  replicas: 2
  roster:
    departing: "1"
    plannedUnits: 1
    survivors: "0"
  selector: app=db
  settledHookRevision: db-hooks-0954bb89dda6bd78
  shared:
    data:
      peers:
        primary: db-0
    version: 1
