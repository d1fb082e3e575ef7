{{- with .Values.networkPolicy }}{{ if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "gslb.metadata" (dict "root" $ "name" "gslb-lite" "component" "controller") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "gslb.selectorLabels" (list $ "controller") | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    {{- if not (include "gslb.isWitness" $) }}
    - ports:
        - { protocol: UDP, port: {{ $.Values.dns.port }} }
        - { protocol: TCP, port: {{ $.Values.dns.port }} }
    {{- end }}
    - ports:
        - { protocol: TCP, port: {{ include "gslb.statusPort" $ }} }
        {{- if ne $.Values.dns.server "builtin" }}
        - { protocol: TCP, port: 9153 }
        {{- end }}
      {{- include "gslb.present" (dict "from" .statusFrom) | nindent 6 }}
    {{- if $.Values.peerLink.existingSecret }}
    - ports:
        - { protocol: TCP, port: {{ $.Values.peerLink.port }} }
      {{- include "gslb.present" (dict "from" .linkFrom) | nindent 6 }}
    {{- end }}
    {{- if $.Values.webhook.enabled }}
    - ports:
        - { protocol: TCP, port: {{ $.Values.webhook.port }} }
      {{- include "gslb.present" (dict "from" .webhookFrom) | nindent 6 }}
    {{- end }}
  {{- include "gslb.present" (dict "egress" .egress) | nindent 2 }}
{{- end }}{{ end }}
