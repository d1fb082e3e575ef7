{{- define "gslb.routeRules" -}}
{{- /* Routes are patched for their status annotation and their finalizer. */}}
{{- include "gslb.rules" (list (include "gslb.routeKinds" .) (dict "verbs" (list "get" "list" "watch" "patch"))) }}
{{- include "gslb.customHostRule" . }}
{{- include "gslb.rules" (list (include "gslb.referencedKinds" .) (dict "verbs" (list "list" "watch"))) }}
- { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch] }
- { apiGroups: [externaldns.k8s.io], resources: [dnsendpoints], verbs: [get, list, watch, create, patch, delete] }
- { apiGroups: [""], resources: [events], verbs: [create] }
{{- if .Values.webhook.deletionGuard.enabled }}
{{- /* The guard lets a namespace that is being deleted go. A Role grants this for its own namespace. */}}
- { apiGroups: [""], resources: [namespaces], verbs: [get] }
{{- end }}
{{- end }}

{{- /* An IngressClass may override its Ingresses' addresses. A Gateway may admit routes by their namespace's labels. */}}
{{- define "gslb.clusterRules" }}
- { apiGroups: [networking.k8s.io], resources: [ingressclasses], verbs: [list, watch] }
{{- if .Values.gatewayapi.enabled }}
- { apiGroups: [""], resources: [namespaces], verbs: [list, watch] }
{{- end }}
{{- end }}

{{- /* The Lease, the orders, the objects that give the glue, and the DNSEndpoints of the delegation and of static records. */}}
{{- define "gslb.ownRules" -}}
- { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
- { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ .Values.settings.LEASE_NAME | default "gslb-lite" | quote }}], verbs: [get, update] }
- { apiGroups: [""], resources: [configmaps], resourceNames: [gslb-lite-drain, gslb-lite-orders, gslb-lite-state], verbs: [list, watch] }
{{- /* The leader makes it by server-side apply, for which `create` can be limited to a name. */}}
- { apiGroups: [""], resources: [configmaps], resourceNames: [gslb-lite-state], verbs: [create, patch] }
- { apiGroups: [""], resources: [services], verbs: [list, watch] }
- { apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch] }
{{- /* Where owner references are enforced, as on OpenShift, changing those of an adopted DNSEndpoint takes `delete`. */}}
- { apiGroups: [externaldns.k8s.io], resources: [dnsendpoints], verbs: [get, list, watch, create, patch, delete] }
- { apiGroups: [""], resources: [events], verbs: [create] }
{{- end }}

{{- if .Values.k8gb.deployRbac }}
{{- $common := dict "root" . "component" "controller" "serviceAccount" .Values.serviceAccount.name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "gslb.metadata" (merge (pick .Values.serviceAccount "name" "annotations") $common) | nindent 2 }}
{{- if not (include "gslb.isWitness" .) }}
{{ include "gslb.grant" (merge (dict "name" "gslb-lite" "rules" (include "gslb.ownRules" .)) $common) }}
{{ include "gslb.grantOnRoutes" (merge (dict "name" (include "gslb.globalName" .) "rules" (include "gslb.routeRules" .) "clusterRules" (include "gslb.clusterRules" .)) $common) }}

{{- if .Values.watchNamespaces }}
{{- $static := include "gslb.text" .Values.settings.STATIC_NAMESPACES | nospace | splitList "," | uniq }}
{{- range without $static "" .Release.Namespace }}
{{- $rules := "- { apiGroups: [externaldns.k8s.io], resources: [dnsendpoints], verbs: [list, watch] }\n- { apiGroups: [''], resources: [events], verbs: [create] }" }}
{{ include "gslb.grant" (merge (dict "name" (printf "%s:static" (include "gslb.globalName" $)) "namespace" . "rules" $rules) $common) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
