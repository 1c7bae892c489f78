apiVersion: v1
data:
  config.yaml: |
    options:
      shards: {type: int, default: 9}
  leader-elected: |
    #!/bin/sh
    relation-set --app primary=db-0
    secret-add --label admin password=example >/dev/null
  peers-relation-created: |
    #!/bin/sh
    relation-set shard=a
    state-set seen=yes
    open-port 80
    status-set active serving
    secret-add --owner unit --label own --rotate daily key=value >/dev/null
  remove: |
    #!/bin/sh
    echo handing over
immutable: true
kind: ConfigMap
metadata:
  annotations:
    winddown.dev/format: "1"
  creationTimestamp: "2026-12-25T09:57:21Z"
  finalizers:
  - winddown.dev/teardown
  labels:
    app.kubernetes.io/managed-by: winddown
    winddown.dev/application: db
    winddown.dev/hook-revision: "true"
  name: db-hooks-0954bb89dda6bd78
  namespace: prod
  resourceVersion: "15619"
  uid: ed933aaa-1a80-4b18-af8c-c26419bb0f89
