{{/* Who downloads the database: geoipupdate, url, or nobody. `--reuse-values` may leave these keys out. */}}
{{- define "gslb.geoipSource" -}}
{{- with .Values.geoip }}
{{- if (.geoipupdate).existingSecret }}geoipupdate{{ else if or (.download).url (.download).existingSecret }}url{{ end }}
{{- end }}
{{- end }}

{{/* Not empty if the pod has the volume `geoip`. */}}
{{- define "gslb.hasGeoipVolume" -}}
{{ if or .Values.geoip.volume (include "gslb.geoipSource" .) }}true{{ end }}
{{- end }}

{{/* The GeoIP database's path and fields as JSON. k8gb gives them with a zone, for a file that you mount yourself. */}}
{{- define "gslb.geoip" -}}
{{- $path := "" }}
{{- $fields := .Values.geoip.fields }}
{{- range .Values.k8gb.dnsZones }}
{{- $path = $path | default .geoDataFilePath }}
{{- if .geoDataField }}{{ $fields = $fields | default (list .geoDataField) }}{{ end }}
{{- end }}
{{- if eq (include "gslb.geoipSource" .) "geoipupdate" }}
{{- $path = printf "/var/lib/geoip/%s.mmdb" .Values.geoip.geoipupdate.edition }}
{{- else if include "gslb.hasGeoipVolume" . }}
{{- $path = printf "/var/lib/geoip/%s" .Values.geoip.file }}
{{- end }}
{{- dict "path" $path "fields" $fields | toJson }}
{{- end }}

{{/*
k8s_crd exits at a geoip query if it cannot open a database, so it gets one that places nobody. This gives its path,
unless the plugin may have a database at its own default path, from a mount or in an image of yours.
*/}}
{{- define "gslb.emptyGeoip" -}}
{{- if eq .Values.dns.server "k8s_crd" }}
{{- $own := or (include "gslb.geoip" . | fromJson).path (not (regexMatch "(absaoss|k8gb-io)/k8s_crd$" .Values.coredns.image.repository)) }}
{{- range .Values.coredns.extraVolumeMounts }}{{ $own = or $own (hasSuffix "geoip.mmdb" .mountPath) }}{{ end }}
{{- if or (include "gslb.geoipSource" .) (not $own) }}/etc/coredns/empty.mmdb{{ end }}
{{- end }}
{{- end }}

{{/*
Takes (list $ first). The first download is an init container that gives up in time and succeeds, and the refresher never
exits, so that an outage of the source neither holds the pod back nor makes it unready.
*/}}
{{- define "gslb.geoipContainer" -}}
{{- $first := last . }}
{{- $ := first . }}
{{- $geoip := $.Values.geoip }}
{{- $path := (include "gslb.geoip" $ | fromJson).path }}
{{- $empty := and $first (include "gslb.emptyGeoip" $) }}
{{- $env := $geoip.env | default list }}
{{- with include "gslb.geoipSource" $ }}
- name: {{ ternary "geoip-first" "geoip-refresh" $first }}
  {{- if eq . "url" }}
  image: {{ include "gslb.image" $ | quote }}
  imagePullPolicy: {{ $.Values.imagePullPolicy }}
  args:
    - fetch-geoip
    - {{ quote $path }}
    {{- with $geoip.download }}
    - {{ ternary (print "--url=" .url) (print "--url-file=/etc/gslb-lite/geoip/" .secretKey) (empty .existingSecret) | quote }}
    - --max-megabytes={{ .maxMegabytes }}
    {{- end }}
    {{- if $first }}
    - --timeout-seconds={{ $geoip.firstDownloadSeconds }}
    - --optional
    {{- else }}
    - --every-hours={{ $geoip.refreshHours }}
    {{- end }}
    {{- with $empty }}
    - --fallback={{ . }}
    {{- end }}
  {{- else }}
  {{- with $geoip.geoipupdate }}
  image: {{ printf "%s:%v" .image.repository .image.tag | quote }}
  imagePullPolicy: {{ .image.pullPolicy | default $.Values.imagePullPolicy }}
  {{- $env = concat (include "gslb.env" (dict
    "GEOIPUPDATE_ACCOUNT_ID_FILE" "/etc/gslb-lite/geoip/GEOIPUPDATE_ACCOUNT_ID"
    "GEOIPUPDATE_LICENSE_KEY_FILE" "/etc/gslb-lite/geoip/GEOIPUPDATE_LICENSE_KEY"
    "GEOIPUPDATE_EDITION_IDS" .edition
    "GEOIPUPDATE_DB_DIR" "/var/lib/geoip"
  ) | fromYamlArray) $env }}
  {{- end }}
  {{- /* The image's own script exits when an update fails. */}}
  command:
    - /bin/sh
    - -c
    - |
      {{- if $first }}
      {{- with $empty }}
      [ -e {{ $path }} ] || cat {{ . }} > {{ $path }}
      {{- end }}
      timeout {{ $geoip.firstDownloadSeconds }} geoipupdate || echo 'The first download failed. The pod starts without it.'
      {{- else }}
      trap 'kill $!; exit 0' TERM
      while true; do
        timeout 900 geoipupdate &
        if wait $!; then sleep {{ mulf $geoip.refreshHours 3600 | ceil | int }} & else sleep 600 & fi
        wait $!
      done
      {{- end }}
  {{- end }}
  {{- include "gslb.present" (dict "env" $env "resources" $geoip.resources) | nindent 2 }}
  securityContext:
    {{- include "gslb.securityContext" $.Values.k8gb.securityContext | nindent 4 }}
  volumeMounts:
    - { name: geoip, mountPath: /var/lib/geoip }
    {{- if include "gslb.geoipSecret" $ }}
    - { name: geoip-secret, mountPath: /etc/gslb-lite/geoip, readOnly: true }
    {{- end }}
    {{- if $empty }}
    - { name: corefile, mountPath: /etc/coredns, readOnly: true }
    {{- end }}
    {{- with $geoip.extraVolumeMounts }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}

{{- define "gslb.geoipSecret" -}}
{{ (.Values.geoip.geoipupdate).existingSecret | default (.Values.geoip.download).existingSecret | default "" }}
{{- end }}
