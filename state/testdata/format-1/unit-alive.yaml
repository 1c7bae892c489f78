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
  name: db-0
  namespace: prod
  ownerReferences:
  - apiVersion: winddown.dev/v1alpha1
    controller: true
    kind: Application
    name: db
    uid: 250217bd-f985-4609-ac75-ce6de57b4d49
  resourceVersion: "15809"
  uid: b4ea3f47-e5be-4bde-99a6-4070fd7df545
spec:
  application: db
  config: '{"shards":90}'
  hooks:
    revision: db-hooks-0954bb89dda6bd78
  leaderTerm: 1
  life: alive
  namespaceUID: 5c554114-887a-40b2-b1ac-40c7ca4dabfc
  ordinal: 0
  secret: db-secrets
  storage:
  - location: /data
    name: data
status:
  address: 10.244.0.159
  admitted: true
  departureHooks:
  - remove
  history:
    attempts:
    - endedAt: "2026-12-25T09:57:24.800481Z"
      exitCode: 0
      hook: peers-relation-created
      id: xkloxdxr45
      number: 1
      outcome: succeeded
      startedAt: "2026-12-25T09:57:24.722804Z"
    - endedAt: "2026-12-25T09:57:24.865463Z"
      exitCode: 0
      hook: leader-elected
      id: rlusugr7ki
      number: 1
      outcome: succeeded
      startedAt: "2026-12-25T09:57:24.816886Z"
  hooks:
    revision: db-hooks-0954bb89dda6bd78
  pod: 4a0b5ce2-6624-4cf9-8178-da27cc91abb6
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
      - ordinal: 1
        uid: 6bbdf772-8341-40ee-b664-fb31edef40ae
  seen:
    leaderTerm: "1"
    pebble:
      db:
        boot: b8ee7c84-18f476aed57c84aa
  shared:
    data:
      peers:
        primary: db-0
    version: 1
  stage: idle
  state:
    seen: "yes"
  workload:
    message: serving
    status: active
