{{/* The controller's variables as a JSON object. Empty ones are left to their defaults. */}}
{{- define "gslb.settings" -}}
{{- $k8gb := .Values.k8gb }}
{{- $zones := list }}
{{- range include "gslb.zones" . | fromJsonArray }}
{{- $zones = append $zones (printf "%s:%s:%s" .parentZone .loadBalancedZone (include "gslb.text" .dnsZoneNegTTL | default "5")) }}
{{- end }}
{{- $env := dict
  "CLUSTER_GEO_TAG" $k8gb.clusterGeoTag
  "EXT_GSLB_CLUSTERS_GEO_TAGS" $k8gb.extGslbClustersGeoTags
  "DNS_ZONES" (join ";" $zones)
  "EDGE_DNS_SERVERS" $k8gb.edgeDNSServers
  "CLUSTER_EXPOSED_IPS" $k8gb.clusterExposedIPs
  "GLUEA_PREFIX" $k8gb.glueAPrefix
  "NS_RECORD_TTL" $k8gb.nsRecordTTL
  "RECONCILE_REQUEUE_SECONDS" $k8gb.reconcileRequeueSeconds
  "LOG_FORMAT" $k8gb.log.format
  "LOG_LEVEL" $k8gb.log.level
  "METRICS_ADDRESS" $k8gb.metricsAddress
  "POD_NAMESPACE" .Release.Namespace
  "STATE_DIR" "/var/lib/gslb-lite"
  "WATCH_NAMESPACES" .Values.watchNamespaces
  "SHUTDOWN_DELAY_SECONDS" .Values.rollout.shutdownDelaySeconds
}}

{{- with .Values.dns }}
{{- if include "gslb.isWitness" $ }}
{{- $_ := set $env "DNS_ADDRESS" "off" }}
{{- else if eq .server "builtin" }}
{{- $_ := set $env "DNS_ADDRESS" (printf "0.0.0.0:%d" (int .port)) }}
{{- else if eq .server "coredns" }}
{{- /* Every query comes from CoreDNS's address, so a limit by source would be one limit for all clients. */}}
{{- $_ := merge $env (dict "DNS_ADDRESS" (printf "127.0.0.1:%d" (int .backendPort)) "DNS_RATE_LIMIT" "0") }}
{{- else }}
{{- $_ := set $env "DNS_ADDRESS" "off" }}
{{- end }}
{{- end }}

{{- /* With no CPU limit the default would follow the node's cores, and the memory request has room for one thread. */}}
{{- if ne $env.DNS_ADDRESS "off" }}{{ $_ := set $env "DNS_THREADS" 1 }}{{ end }}

{{- $geoip := include "gslb.geoip" . | fromJson }}
{{- if and $geoip.path (ne .Values.dns.server "k8s_crd") }}
{{- $_ := merge $env (dict "GEOIP_DATABASE" $geoip.path "GEOIP_FIELDS" $geoip.fields) }}
{{- end }}

{{- with .Values.peerLink }}{{ if .existingSecret }}
{{- $_ := merge $env (dict
  "PEER_KEY_FILE" (printf "/etc/gslb-lite/peer-key/%s" .secretKey)
  "PEER_LINK_ADDRESS" (printf "0.0.0.0:%d" (int .port))
  "PEER_LINK" (ternary "required" "optional" .required)
) }}
{{- end }}{{ end }}

{{- if include "gslb.dnssecSecret" . }}
{{- $_ := merge $env (dict "DNSSEC_KEY_DIR" "/etc/gslb-lite/dnssec" "DNSSEC_ZONES" .Values.dnssec.zones) }}
{{- end }}

{{- if .Values.extdns.enabled }}{{ $_ := set $env "EXTDNS_ENABLED" true }}{{ end }}

{{- with .Values.infoblox }}{{ if .enabled }}
{{- $_ := merge $env (dict
  "INFOBLOX_GRID_HOST" .gridHost
  "INFOBLOX_WAPI_VERSION" .wapiVersion
  "INFOBLOX_WAPI_PORT" .wapiPort
  "INFOBLOX_SSL_VERIFY" .sslVerify
  "INFOBLOX_HTTP_REQUEST_TIMEOUT" .httpRequestTimeout
  "INFOBLOX_HTTP_POOL_CONNECTIONS" .httpPoolConnections
  "INFOBLOX_DNS_VIEW" .dnsView
  "INFOBLOX_CA_FILE" (ternary "" "/etc/gslb-lite/infoblox-ca/ca.crt" (empty .caConfigMap))
  "SPLIT_BRAIN_CHECK" $k8gb.splitBrainCheck
) }}
{{- end }}{{ end }}

{{- with .Values.webhook }}{{ if .enabled }}
{{- $_ := merge $env (dict
  "WEBHOOK_ADDRESS" (printf "0.0.0.0:%d" (int .port))
  "WEBHOOK_CERT_FILE" "/etc/gslb-lite/webhook/tls.crt"
  "WEBHOOK_KEY_FILE" "/etc/gslb-lite/webhook/tls.key"
  "WEBHOOK_DELETION_GUARD" .deletionGuard.enabled
) }}
{{- end }}{{ end }}

{{- with .Values.tracing }}{{ if .enabled }}
{{- $_ := merge $env (dict "TRACING_ENABLED" true "OTEL_EXPORTER_OTLP_ENDPOINT" .endpoint "TRACING_SAMPLING_RATIO" .samplingRatio) }}
{{- end }}{{ end }}

{{- range $name, $value := .Values.settings }}{{ $_ := set $env $name $value }}{{ end }}
{{- toJson $env }}
{{- end }}

{{/* Takes a dict of variables, and gives a container's `env` entries, sorted by name. */}}
{{- define "gslb.env" -}}
{{- $entries := list }}
{{- range $name, $value := . }}
{{- with include "gslb.text" $value }}{{ $entries = append $entries (dict "name" $name "value" .) }}{{ end }}
{{- end }}
{{- toYaml $entries }}
{{- end }}
