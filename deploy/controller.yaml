apiVersion: v1
kind: Namespace
metadata:
  name: winddown-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: winddown
  namespace: winddown-system
---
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
    verbs: [create]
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
    verbs: [list, watch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list, watch, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, update, delete]
  # To learn who calls the facade, and whether they may.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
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
    namespace: winddown-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: winddown-controller
  namespace: winddown-system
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
    verbs: [create, patch]
---
# The facade's CA certificate is public.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: winddown-ca-reader
  namespace: winddown-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [winddown-ca]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: winddown-ca-reader
  namespace: winddown-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: winddown-ca-reader
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: winddown-controller
  namespace: winddown-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: winddown-controller
subjects:
  - kind: ServiceAccount
    name: winddown
    namespace: winddown-system
---
apiVersion: v1
kind: Service
metadata:
  name: winddown
  namespace: winddown-system
spec:
  selector:
    app.kubernetes.io/name: winddown
  ports:
    - name: https
      port: 443
      targetPort: https
    - name: metrics
      port: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: winddown
  namespace: winddown-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: winddown
  template:
    metadata:
      labels:
        app.kubernetes.io/name: winddown
    spec:
      serviceAccountName: winddown
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: controller
          # "winddown install" sets the image, and adds -agent-image to match.
          image: winddown
          args:
            - -namespace=$(NAMESPACE)
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - name: https
              containerPort: 8443
            - name: metrics
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
