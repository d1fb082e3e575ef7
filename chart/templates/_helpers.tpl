{{/* Namespaced objects have fixed names, as the Lease and the drain ConfigMap do: one release to a namespace. */}}

{{/* Takes (list $ component). */}}
{{- define "gslb.selectorLabels" -}}
app.kubernetes.io/name: gslb-lite
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "gslb.labels" -}}
{{- $ := first . -}}
{{ include "gslb.selectorLabels" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
{{- end }}

{{/* The body of `metadata`. Takes root, name and component, and optionally namespace, labels and annotations. */}}
{{- define "gslb.metadata" -}}
name: {{ .name | quote }}
{{- if not .clusterScoped }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
{{- end }}
labels:
  {{- merge (include "gslb.labels" (list .root .component) | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- with .annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The name of what lies outside the release's namespace. */}}
{{- define "gslb.globalName" -}}
gslb-lite-{{ .Release.Namespace }}
{{- end }}

{{/* Those entries of a dict that are not empty, as YAML. */}}
{{- define "gslb.present" -}}
{{- $present := dict }}
{{- range $key, $value := . }}{{ if $value }}{{ $_ := set $present $key $value }}{{ end }}{{ end }}
{{- if $present }}{{ toYaml $present }}{{ end }}
{{- end }}

{{/* A value as a variable's text. toJson keeps a large number from turning into 1e+06. */}}
{{- define "gslb.text" -}}
{{- if kindIs "string" . }}{{ . }}
{{- else if kindIs "slice" . }}{{ join "," . }}
{{- else if not (kindIs "invalid" .) }}{{ toJson . }}
{{- end }}
{{- end }}

{{/* WITNESS_TAGS as a JSON list. */}}
{{- define "gslb.witnessTags" -}}
{{ regexFindAll "[^,;\\s]+" (include "gslb.text" .Values.settings.WITNESS_TAGS | lower) -1 | default list | toJson }}
{{- end }}

{{/* A witness has no Lease to choose a voter, so two pods could vote both ways. */}}
{{- define "gslb.replicas" -}}
{{- if include "gslb.isWitness" . }}{{ min 1 (int .Values.replicas) }}{{ else }}{{ .Values.replicas }}{{ end }}
{{- end }}

{{/* Not empty if this release is a witness. */}}
{{- define "gslb.isWitness" -}}
{{- if has (lower .Values.k8gb.clusterGeoTag) (include "gslb.witnessTags" . | fromJsonArray) }}true{{ end }}
{{- end }}

{{- define "gslb.image" -}}
{{ .Values.k8gb.imageRepo }}:{{ .Values.k8gb.imageTag | default .Chart.AppVersion }}
{{- end }}

{{- define "gslb.statusPort" -}}
{{ .Values.k8gb.metricsAddress | splitList ":" | last }}
{{- end }}

{{/* The zones as a JSON list, from k8gb's present keys or its older ones. */}}
{{- define "gslb.zones" -}}
{{- with .Values.k8gb }}
{{- if and .dnsZone .edgeDNSZone }}
{{- list (dict "loadBalancedZone" .dnsZone "parentZone" .edgeDNSZone "dnsZoneNegTTL" .dnsZoneNegTTL) | toJson }}
{{- else }}
{{- toJson .dnsZones }}
{{- end }}
{{- end }}
{{- end }}

{{/* The restricted Pod Security profile. Takes (list $ overrides). */}}
{{- define "gslb.podSecurityContext" -}}
{{- $context := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- if not (first .).Values.openshift.enabled }}
{{- $_ := merge $context (dict "runAsUser" 65532 "runAsGroup" 65532 "fsGroup" 65532) }}
{{- end }}
{{- mergeOverwrite $context (last . | default dict) | toYaml }}
{{- end }}

{{/* Takes the overrides. */}}
{{- define "gslb.securityContext" -}}
{{- $context := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{- mergeOverwrite $context (. | default dict) | toYaml }}
{{- end }}

{{/* What the controller's pod and the uninstall hook's have in common. */}}
{{- define "gslb.podBasics" -}}
# A Service's variables, such as PEER_DNS_PORT for one named peer-dns, would be read as settings.
enableServiceLinks: false
securityContext:
  {{- include "gslb.podSecurityContext" (list . dict) | nindent 2 }}
{{ include "gslb.present" (merge (pick .Values.k8gb "nodeSelector" "tolerations") (pick .Values.global "imagePullSecrets")) }}
{{- end }}

{{/* Not empty if the object exists and is not this release's. Takes (list $ apiVersion kind namespace name). */}}
{{- define "gslb.foreign" -}}
{{- $release := (first .).Release }}
{{- with lookup (index . 1) (index . 2) (index . 3) (index . 4) }}
{{- $owner := .metadata.annotations | default dict }}
{{- if or (ne (get $owner "meta.helm.sh/release-name") $release.Name) (ne (get $owner "meta.helm.sh/release-namespace") $release.Namespace) }}true{{ end }}
{{- end }}
{{- end }}

{{/* This cluster's name server for a zone, without the final dot. Takes (list $ zone). */}}
{{- define "gslb.nameServer" -}}
{{- $k8gb := (first .).Values.k8gb }}
{{- $parent := (last .).parentZone | lower | trimSuffix "." }}
{{- $below := (last .).loadBalancedZone | lower | trimSuffix "." | trimSuffix (print "." $parent) | replace "." "-" }}
{{- printf "%s%s-%s.%s" ($k8gb.glueAPrefix | default "gslb-ns-") (lower $k8gb.clusterGeoTag) $below $parent }}
{{- end }}
