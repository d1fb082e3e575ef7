{{/*
With externalTrafficPolicy Local, a node forwards to its terminating pod only while the pod's readiness holds, and
drops the packets after that. So readiness must outlast the shutdown delay.
*/}}
{{- define "gslb.readinessTiming" -}}
periodSeconds: 2
timeoutSeconds: 2
failureThreshold: {{ add (div .Values.rollout.shutdownDelaySeconds 2) 3 }}
{{- end }}

{{/* Empty if nothing is signed. A witness may share its clusters' values, and is given no key. */}}
{{- define "gslb.dnssecSecret" -}}
{{- if not (include "gslb.isWitness" .) }}{{ (.Values.dnssec).existingSecret | default "" }}{{ end }}
{{- end }}

{{/* Secrets are mounted whole, never by subPath, so that a rotated key or certificate reaches the running pod. */}}
{{- define "gslb.volumeMounts" -}}
{{- if .Values.peerLink.existingSecret }}
- { name: peer-key, mountPath: /etc/gslb-lite/peer-key, readOnly: true }
{{- end }}
{{- if include "gslb.dnssecSecret" . }}
- { name: dnssec-keys, mountPath: /etc/gslb-lite/dnssec, readOnly: true }
{{- end }}
{{- if .Values.webhook.enabled }}
- { name: webhook, mountPath: /etc/gslb-lite/webhook, readOnly: true }
{{- end }}
{{- if and .Values.infoblox.enabled .Values.infoblox.caConfigMap }}
- { name: infoblox-ca, mountPath: /etc/gslb-lite/infoblox-ca, readOnly: true }
{{- end }}
{{- if include "gslb.hasGeoipVolume" . }}
- { name: geoip, mountPath: /var/lib/geoip, readOnly: true }
{{- end }}
{{- if not (hasKey .Values.settings "STATE_DIR") }}
- { name: gslb-lite-state, mountPath: /var/lib/gslb-lite }
{{- end }}
{{- end }}

{{- define "gslb.volumes" -}}
{{- with .Values.peerLink.existingSecret }}
- name: peer-key
  secret: { secretName: {{ quote . }} }
{{- end }}
{{- with include "gslb.dnssecSecret" . }}
{{- /* 288 is 0440. The files are root's, and the controller reads them through the pod's fsGroup. */}}
- name: dnssec-keys
  secret: { secretName: {{ quote . }}, defaultMode: 288 }
{{- end }}
{{- if .Values.webhook.enabled }}
- name: webhook
  secret: { secretName: {{ include "gslb.webhookSecret" . | quote }} }
{{- end }}
{{- if and .Values.infoblox.enabled .Values.infoblox.caConfigMap }}
- name: infoblox-ca
  configMap: { name: {{ quote .Values.infoblox.caConfigMap }} }
{{- end }}
{{- if include "gslb.hasGeoipVolume" . }}
- name: geoip
  {{- .Values.geoip.volume | default (dict "emptyDir" dict) | toYaml | nindent 2 }}
{{- end }}
{{- with include "gslb.geoipSecret" . }}
- name: geoip-secret
  secret: { secretName: {{ quote . }} }
{{- end }}
{{- if ne .Values.dns.server "builtin" }}
- name: corefile
  configMap: { name: gslb-lite-coredns }
{{- end }}
{{- if not (hasKey .Values.settings "STATE_DIR") }}
- name: gslb-lite-state
  {{- .Values.stateVolume | default (dict "emptyDir" dict) | toYaml | nindent 2 }}
{{- end }}
{{- end }}

{{/* Not empty if two pods could be given the same folder for their snapshots. */}}
{{- define "gslb.stateOutlivesPod" -}}
{{- if omit (.Values.stateVolume | default dict) "emptyDir" "ephemeral" }}true{{ end }}
{{- end }}

{{- define "gslb.webhookSecret" -}}
{{ .Values.webhook.existingSecret | default "gslb-lite-webhook" }}
{{- end }}
