{{- $common := dict "root" . "component" "orders" }}
{{- /*
The leader's copy of its peers' orders. It is made here because `create` cannot be granted for one name. It has no `data`,
so an upgrade or a sync has nothing to put back. The ConfigMaps that people write are never the chart's.
*/}}
{{- if not (include "gslb.foreign" (list . "v1" "ConfigMap" .Release.Namespace "gslb-lite-state")) }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "gslb.metadata" (merge (dict "name" "gslb-lite-state" "annotations" (dict "helm.sh/resource-policy" "keep")) $common) | nindent 2 }}
{{- end }}

{{- if .Values.k8gb.deployRbac }}
---
# For people who may give orders. It is bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "gslb.metadata" (merge (dict "name" "gslb-lite-orders") $common) | nindent 2 }}
rules:
  - { apiGroups: [""], resources: [configmaps], resourceNames: [gslb-lite-drain, gslb-lite-orders], verbs: [get, patch] }
  # The first order makes its ConfigMap.
  - { apiGroups: [""], resources: [configmaps], verbs: [create] }
  - { apiGroups: [""], resources: [services/proxy], resourceNames: ["gslb-lite-status:http"], verbs: [get] }
{{- end }}
