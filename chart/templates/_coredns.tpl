{{/*
No `cache`: it would freeze the weighted draw, ignore client subnets and delay failover.
No `loadbalance` before the responder: it would undo the order of weight-mode `order`.
*/}}
{{- define "gslb.corefile" -}}
{{- $geoip := include "gslb.geoip" . | fromJson }}
{{- $shared := .Values.k8gb.coredns | default dict }}
{{- $rewrites := and $geoip.path (eq .Values.dns.server "coredns") }}
{{- /* `rewrite` gives a query an OPT, and so its reply, against RFC 6891, section 7. CoreDNS has `view` from 1.10. */}}
{{- $views := and $rewrites (not (regexMatch "^v?1\\.[0-9]\\." .Values.coredns.stockImage.tag)) }}
{{- range $index, $zone := include "gslb.zones" . | fromJsonArray }}
{{- range $view := ternary (list "") (list "edns" "") (not $views) }}{{ with $zone }}
{{ .loadBalancedZone }}:{{ $.Values.dns.port }} {
    {{- if $view }}
    # Queries that hold more than a header and a question.
    view {{ $view }} {
        expr size() > len(name()) + 17
    }
    {{- end }}
    errors
    {{- if and (eq $index 0) (not $view) }}
    health :8081 {
        lameduck {{ $.Values.rollout.shutdownDelaySeconds }}s
    }
    {{- end }}
    ready :8181
    prometheus :9153
    {{- range concat (.extraPlugins | default list) ($shared.extra_plugins | default list) }}
    {{- . | nindent 4 }}
    {{- end }}
    {{- if eq $.Values.dns.server "coredns" }}
    {{- if and $rewrites (or $view (not $views)) }}
    # Passes the client's address on, unless its resolver has named a subnet.
    rewrite edns0 subnet append 24 56
    {{- end }}
    forward . 127.0.0.1:{{ $.Values.dns.backendPort }}
    {{- else }}
    k8s_crd {
        filter k8gb.io/dnstype=local
        negttl {{ include "gslb.text" .dnsZoneNegTTL | default "5" }}
        loadbalance weight
        {{- if $geoip.path }}
        geodatafilepath {{ $geoip.path }}
        geodatafields {{ $geoip.fields | default (list "country.iso_code" "continent.code") | join " " }}
        {{- else if include "gslb.emptyGeoip" $ }}
        geodatafilepath {{ include "gslb.emptyGeoip" $ }}
        {{- end }}
    }
    {{- end }}
}
{{- end }}{{ end }}
{{- with .extraServerBlocks }}
{{ tpl . $ }}
{{- end }}
{{- end }}
{{- with $shared.extraServerBlocks }}
{{ tpl . $ }}
{{- end }}
{{- end }}

{{- define "gslb.corednsContainer" -}}
{{- $image := ternary .Values.coredns.stockImage .Values.coredns.image (eq .Values.dns.server "coredns") -}}
- name: coredns
  image: {{ printf "%s:%v" $image.repository $image.tag | quote }}
  imagePullPolicy: {{ $image.pullPolicy | default .Values.imagePullPolicy }}
  args: [-conf, /etc/coredns/Corefile]
  ports:
    - { name: coredns-metrics, containerPort: 9153, protocol: TCP }
  livenessProbe:
    httpGet: { path: /health, port: 8081 }
    periodSeconds: 10
    timeoutSeconds: 5
    failureThreshold: 6
  readinessProbe:
    httpGet: { path: /ready, port: 8181 }
    {{- include "gslb.readinessTiming" . | nindent 4 }}
  resources:
    {{- toYaml .Values.coredns.resources | nindent 4 }}
  securityContext:
    {{- /* The program carries this capability as a file attribute, and cannot be started without it. */}}
    {{- include "gslb.securityContext" (dict "capabilities" (dict "add" (list "NET_BIND_SERVICE"))) | nindent 4 }}
  volumeMounts:
    - { name: corefile, mountPath: /etc/coredns, readOnly: true }
    {{- if include "gslb.hasGeoipVolume" . }}
    - { name: geoip, mountPath: /var/lib/geoip, readOnly: true }
    {{- end }}
    {{- with .Values.coredns.extraVolumeMounts }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
