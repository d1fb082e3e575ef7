{{- /* The chart holds none of the ConfigMaps of orders, so no upgrade, rollback or sync can reset one. */}}
{{- if and .Values.k8gb.deployRbac (not (include "gslb.isWitness" .)) }}
---
# For people who may give orders. It is bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "gslb.metadata" (dict "root" . "name" "gslb-lite-orders" "component" "orders") | nindent 2 }}
rules:
  - { apiGroups: [""], resources: [configmaps], resourceNames: [gslb-lite-drain, gslb-lite-orders], verbs: [get, patch] }
  # The first order makes its ConfigMap.
  - { apiGroups: [""], resources: [configmaps], verbs: [create] }
  # The commands find the status Service by its labels, and ask a replica through it.
  - { apiGroups: [""], resources: [services], verbs: [list] }
  - { apiGroups: [""], resources: [services/proxy], resourceNames: ["gslb-lite-status:http"], verbs: [get] }
{{- end }}
