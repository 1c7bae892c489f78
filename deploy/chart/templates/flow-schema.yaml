# A busy API server queues each service account's requests together, and rejects those that do
# not fit. Without this, the controller's own writes could keep it from renewing its Lease.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: winddown-leader-election
  {{- include "winddown.metadata" $ }}
spec:
  # Kubernetes' own controllers renew their Leases at this level.
  priorityLevelConfiguration:
    name: leader-election
  matchingPrecedence: 200
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: winddown
            namespace: {{ .Release.Namespace }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: ["{{ .Release.Namespace }}"]
