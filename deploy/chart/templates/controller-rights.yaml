# What the controller may do in each namespace that it serves.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: winddown-controller
rules:
  - apiGroups: [winddown.dev]
    resources: [applications]
    verbs: [get, list, watch, patch]
  - apiGroups: [winddown.dev]
    resources: [units]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [winddown.dev]
    resources: [departures]
    verbs: [list, watch, create, delete, deletecollection]
  # It never writes a Unit's status, but can grant agents only what it holds.
  - apiGroups: [winddown.dev]
    resources: [applications/status, units/status]
    verbs: [patch]
  # It deletes a StatefulSet, and patches a Service, only if "winddown deploy" made it.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [statefulsets/scale]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch, deletecollection]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, update, delete]
{{- range .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: winddown-provisioner
  namespace: "{{ . }}"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: winddown-controller
subjects:
  - kind: ServiceAccount
    name: winddown
    namespace: {{ $.Release.Namespace }}
{{- else }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: winddown-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: winddown-controller
subjects:
  - kind: ServiceAccount
    name: winddown
    namespace: {{ $.Release.Namespace }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: winddown-server
rules:
  # To learn who calls the facade, and whether they may.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # To tell the API server how to reach the webhook, and what to trust.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [winddown]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: winddown-server
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: winddown-server
subjects:
  - kind: ServiceAccount
    name: winddown
    namespace: {{ $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: winddown-controller
  namespace: {{ .Release.Namespace }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [winddown-tls]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [winddown-ca]
    verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: winddown-controller
  namespace: {{ .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: winddown-controller
subjects:
  - kind: ServiceAccount
    name: winddown
    namespace: {{ .Release.Namespace }}
