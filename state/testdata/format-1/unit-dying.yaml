apiVersion: winddown.dev/v1alpha1
kind: Unit
metadata:
  annotations:
    winddown.dev/format: "1"
  creationTimestamp: "2026-12-25T09:57:22Z"
  finalizers:
  - winddown.dev/teardown
  generation: 2
  labels:
    app.kubernetes.io/managed-by: winddown
    winddown.dev/application: db
  name: db-1
  namespace: prod
  ownerReferences:
  - apiVersion: winddown.dev/v1alpha1
    controller: true
    kind: Application
    name: db
    uid: 250217bd-f985-4609-ac75-ce6de57b4d49
  resourceVersion: "15843"
  uid: 6bbdf772-8341-40ee-b664-fb31edef40ae
spec:
  application: db
  config: '{"shards":90}'
  hooks:
    revision: db-hooks-0954bb89dda6bd78
  life: dying
  namespaceUID: 5c554114-887a-40b2-b1ac-40c7ca4dabfc
  ordinal: 1
  secret: db-secrets
  storage:
  - location: /data
    name: data
  teardown:
    batch: "1"
    drainDelay: 1h0m0s
    reason: scale-down
    roster:
      departing: "1"
      plannedUnits: 1
      survivors: "0"
    since: "2026-12-25T09:57:34.963051Z"
status:
  address: 10.244.0.160
  admitted: true
  departureHooks:
  - remove
  history:
    attempts:
    - endedAt: "2026-12-25T09:57:26.852936Z"
      exitCode: 0
      hook: peers-relation-created
      id: 4h6wkrylsy
      number: 1
      outcome: succeeded
      startedAt: "2026-12-25T09:57:26.748868Z"
  hooks:
    revision: db-hooks-0954bb89dda6bd78
  pod: b109443e-9975-4e0b-b88e-2cda845d01ab
  ports:
  - from: 80
    protocol: tcp
    to: 80
  relations:
    peers:
      created: true
      data:
        shard: a
      members:
      - ordinal: 0
        uid: b4ea3f47-e5be-4bde-99a6-4070fd7df545
  seen:
    pebble:
      db:
        boot: a0c418aa-18f476af4db01c2e
  stage: idle
  state:
    seen: "yes"
  workload:
    message: serving
    status: active
