apiVersion: winddown.dev/v1alpha1
kind: Departure
metadata:
  annotations:
    winddown.dev/format: "1"
    winddown.dev/max-age: 168h0m0s
  creationTimestamp: "2026-12-25T09:57:34Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: winddown
    winddown.dev/application: db
  name: db-2-8730d40b-6638
  namespace: prod
  resourceVersion: "15835"
  uid: c5a91f7e-05ca-4740-bc90-9304b4108195
record:
  application: db
  createdAt: "2026-12-25T09:57:22Z"
  dyingSince: "2026-12-25T09:57:32.527038Z"
  history:
    attempts:
    - endedAt: "2026-12-25T09:57:28.931451Z"
      exitCode: 0
      hook: peers-relation-created
      id: qdokxo7chs
      number: 1
      outcome: succeeded
      startedAt: "2026-12-25T09:57:28.760355Z"
    - endedAt: "2026-12-25T09:57:32.744712Z"
      exitCode: 0
      hook: remove
      id: dsn5jq6v5v
      number: 1
      outcome: succeeded
      output:
      - ms: 39
        text: |
          handing over
      reason: scale-down
      startedAt: "2026-12-25T09:57:32.704364Z"
  ordinal: 2
  reason: scale-down
  removedAt: "2026-12-25T09:57:34.449061Z"
  started: true
  teardownComplete: true
  unitUID: 8730d40b-6638-4900-a162-af4258d7f207
