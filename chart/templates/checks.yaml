{{- /* Mistakes that span several values, or that need more words than values.schema.json can give. */ -}}
{{- $k8gb := .Values.k8gb }}
{{- $mistakes := list }}
{{- $zones := include "gslb.zones" . | fromJsonArray }}

{{- if not $k8gb.clusterGeoTag }}
{{- $mistakes = append $mistakes "k8gb.clusterGeoTag is required: this cluster's name among its peers, such as eu" }}
{{- end }}
{{- if not $zones }}
{{- $mistakes = append $mistakes "k8gb.dnsZones is required, such as [{parentZone: example.com, loadBalancedZone: cloud.example.com}]" }}
{{- end }}
{{- if and $k8gb.dnsZones (or $k8gb.dnsZone $k8gb.edgeDNSZone) }}
{{- $mistakes = append $mistakes "set k8gb.dnsZones, or k8gb.dnsZone with k8gb.edgeDNSZone, not both" }}
{{- end }}
{{- $parents := list }}
{{- range $zones }}
{{- $parent := .parentZone | lower | trimSuffix "." }}
{{- $parents = append $parents $parent }}
{{- if not (hasSuffix (printf ".%s" $parent) (.loadBalancedZone | lower | trimSuffix ".")) }}
{{- $mistakes = append $mistakes (printf "the zone %s does not lie under its parent %s" .loadBalancedZone .parentZone) }}
{{- end }}
{{- if and (eq $.Values.dns.server "builtin") (or .extraPlugins .extraServerBlocks) }}
{{- $mistakes = append $mistakes "extraPlugins and extraServerBlocks need CoreDNS: set dns.server to coredns or k8s_crd, or remove them" }}
{{- end }}
{{- end }}
{{- if and (eq .Values.dns.server "builtin") (or ($k8gb.coredns).extra_plugins ($k8gb.coredns).extraServerBlocks) }}
{{- $mistakes = append $mistakes "k8gb.coredns needs CoreDNS: set dns.server to coredns or k8s_crd, or remove it" }}
{{- end }}
{{- $peers := without (include "gslb.text" $k8gb.extGslbClustersGeoTags | lower | nospace | splitList ",") "" (lower $k8gb.clusterGeoTag) }}
{{- $witnesses := include "gslb.witnessTags" . | fromJsonArray }}
{{- range $witnesses }}{{ $peers = without $peers . }}{{ end }}
{{- $isWitness := include "gslb.isWitness" . }}
{{- if and $peers (not $k8gb.edgeDNSServers) (not .Values.settings.PEER_ADDRESSES) (not (and $isWitness .Values.settings.PEER_LINK_ADDRESSES)) }}
{{- $mistakes = append $mistakes "peers are found through k8gb.edgeDNSServers, the parent zone's servers: set it, or settings.PEER_ADDRESSES" }}
{{- end }}
{{- if regexMatch "(absaoss|k8gb-io)/k8gb$" $k8gb.imageRepo }}
{{- $mistakes = append $mistakes "k8gb.imageRepo names k8gb's image: set it, and k8gb.imageTag, to your build of gslb-lite" }}
{{- end }}

{{- if and (include "gslb.dnssecSecret" .) (eq .Values.dns.server "k8s_crd") }}
{{- $mistakes = append $mistakes "k8s_crd cannot sign: set dns.server to builtin, or remove dnssec.existingSecret" }}
{{- end }}
{{- if and (.Values.dnssec).zones (not .Values.dnssec.existingSecret) }}
{{- $mistakes = append $mistakes "dnssec.zones needs dnssec.existingSecret, which holds the keys" }}
{{- end }}
{{- $served := list }}
{{- range $zones }}{{ $served = append $served (.loadBalancedZone | lower | trimSuffix ".") }}{{ end }}
{{- range (.Values.dnssec).zones }}
{{- if not (has (. | trim | lower | trimSuffix ".") $served) }}
{{- $mistakes = append $mistakes (printf "dnssec.zones has %s, which is not in k8gb.dnsZones" .) }}
{{- end }}
{{- end }}

{{- if and .Values.infoblox.enabled .Values.extdns.enabled }}
{{- $mistakes = append $mistakes "enable infoblox or extdns, not both" }}
{{- end }}
{{- if and .Values.infoblox.enabled (not .Values.infoblox.gridHost) }}
{{- $mistakes = append $mistakes "infoblox.gridHost is required" }}
{{- end }}
{{- range list "route53" "ns1" "rfc2136" "azuredns" "cloudflare" }}
{{- if (get $.Values . | default dict).enabled }}
{{- $mistakes = append $mistakes (printf "%s.enabled is from k8gb 0.14: set extdns.enabled and extdns.provider.name instead" .) }}
{{- end }}
{{- end }}
{{- with .Values.extdns }}{{ if and .enabled .deploy }}
{{- if not .provider }}
{{- $mistakes = append $mistakes "extdns.provider.name is required, such as aws; or set extdns.deploy to false to bring your own ExternalDNS" }}
{{- end }}
{{- range $key, $value := dict "txtOwnerId" (include "gslb.txtOwnerId" $) "txtPrefix" (include "gslb.txtPrefix" $) }}
{{- if and $value (not (contains (lower $k8gb.clusterGeoTag) (lower $value))) }}
{{- $mistakes = append $mistakes (printf "extdns.%s must contain this cluster's tag, or clusters delete each other's glue" $key) }}
{{- end }}
{{- end }}
{{- range include "gslb.ownershipNames" $ | fromJsonArray }}
{{- if regexMatch "[^.]{64}" . }}
{{- $mistakes = append $mistakes (printf "ExternalDNS cannot write its ownership record %s: a label is over 63 characters. Set extdns.txtPrefix to \"%s.\", which is a label of its own, or shorten k8gb.glueAPrefix in every cluster. A new prefix orphans the records that exist: first copy their TXT records to the new names" . (lower $k8gb.clusterGeoTag)) }}
{{- end }}
{{- end }}
{{- $filters := .domainFilters | join "," | lower | splitList "," }}
{{- range uniq $parents }}
{{- if and $.Values.extdns.domainFilters (not (has . $filters)) (not (has (printf "%s." .) $filters)) }}
{{- $mistakes = append $mistakes (printf "extdns.domainFilters lacks the parent zone %s" .) }}
{{- end }}
{{- end }}
{{- end }}{{ end }}

{{- if and $witnesses (not .Values.peerLink.existingSecret) }}
{{- $mistakes = append $mistakes "a witness is reached by the link alone: settings.WITNESS_TAGS needs peerLink.existingSecret" }}
{{- end }}
{{- $addresses := printf ",%s,%s" (include "gslb.text" .Values.settings.PEER_LINK_ADDRESSES) (include "gslb.text" .Values.settings.PEER_ADDRESSES) | lower }}
{{- range without $witnesses (lower $k8gb.clusterGeoTag) }}
{{- if not (regexMatch (printf "[,;\\s]%s\\s*=" (regexQuoteMeta .)) $addresses) }}
{{- $mistakes = append $mistakes (printf "the witness %s has no glue to be found by: add %s=host:port to settings.PEER_LINK_ADDRESSES" . .) }}
{{- end }}
{{- end }}
{{- if $isWitness }}
{{- if not $peers }}
{{- $mistakes = append $mistakes "a witness needs its clusters in k8gb.extGslbClustersGeoTags" }}
{{- end }}
{{- range $value, $set := dict "extdns.enabled" .Values.extdns.enabled "infoblox.enabled" .Values.infoblox.enabled "webhook.enabled" .Values.webhook.enabled "dns.server" (ne .Values.dns.server "builtin") "geoip" (include "gslb.hasGeoipVolume" .) }}
{{- if $set }}{{ $mistakes = append $mistakes (printf "a witness is no name server and reads no routes: remove %s" $value) }}{{ end }}
{{- end }}
{{- end }}
{{- if and .Values.stateVolume (hasKey .Values.settings "STATE_DIR") }}
{{- $mistakes = append $mistakes "set stateVolume or settings.STATE_DIR, not both" }}
{{- end }}
{{- if pick (.Values.stateVolume | default dict) "configMap" "secret" "projected" "downwardAPI" "image" }}
{{- $mistakes = append $mistakes "a snapshot cannot be written to this stateVolume: remove it, or give a persistentVolumeClaim" }}
{{- else if and (include "gslb.stateOutlivesPod" .) (gt (int (include "gslb.replicas" .)) 1) }}
{{- $mistakes = append $mistakes "replicas must not share a snapshot: with this stateVolume, set replicas to 1" }}
{{- end }}

{{- if and .Values.peerLink.required (not .Values.peerLink.existingSecret) }}
{{- $mistakes = append $mistakes "peerLink.required needs peerLink.existingSecret" }}
{{- end }}
{{- if and .Values.service.udpOnly (or .Values.service.splitProtocols .Values.peerLink.existingSecret) }}
{{- $mistakes = append $mistakes "service.udpOnly leaves no TCP port for service.splitProtocols or for the peer link: unset one of them" }}
{{- end }}
{{- if and (eq .Values.dns.server "k8s_crd") .Values.watchNamespaces }}
{{- $mistakes = append $mistakes "k8s_crd reads every namespace, so it cannot run with watchNamespaces" }}
{{- end }}
{{- if include "gslb.geoipSource" . }}{{ with .Values.geoip }}
{{- if gt (list (.geoipupdate).existingSecret (.download).url (.download).existingSecret | compact | len) 1 }}
{{- $mistakes = append $mistakes "set only one of geoip.geoipupdate.existingSecret, geoip.download.url and geoip.download.existingSecret" }}
{{- end }}
{{- if not (regexMatch "^(https?://[^/@?\\s]+(/[^?\\s]*)?)?$" ((.download).url | default "")) }}
{{- $mistakes = append $mistakes "geoip.download.url takes an http or https URL with no login and no query, since all who see the pod can read it: put any other in geoip.download.existingSecret" }}
{{- end }}
{{- if pick (.volume | default dict) "configMap" "secret" "projected" "image" }}
{{- $mistakes = append $mistakes "a download cannot be written to this geoip.volume: remove it, or give a persistentVolumeClaim" }}
{{- end }}
{{- if and (contains "/" .file) (eq (include "gslb.geoipSource" $) "url") }}
{{- $mistakes = append $mistakes "with geoip.download, geoip.file is a name with no folder" }}
{{- end }}
{{- if not .refreshHours }}
{{- $mistakes = append $mistakes "geoip's defaults are missing: upgrade with --reset-then-reuse-values, not --reuse-values" }}
{{- end }}
{{- end }}{{ end }}
{{- if and .Values.tracing.enabled (not .Values.tracing.endpoint) }}
{{- $mistakes = append $mistakes "tracing.endpoint is required: the chart runs no collector" }}
{{- end }}
{{- with .Values.webhook }}
{{- if and .enabled (not .certManager.enabled) (not (and .existingSecret .caBundle)) }}
{{- $mistakes = append $mistakes "the webhook needs a certificate: set webhook.certManager.enabled, or webhook.existingSecret and webhook.caBundle" }}
{{- end }}
{{- if and .deletionGuard.enabled (not .enabled) }}
{{- $mistakes = append $mistakes "webhook.deletionGuard.enabled needs webhook.enabled" }}
{{- end }}
{{- end }}

{{- $ports := list (int .Values.dns.port) (include "gslb.statusPort" . | int) }}
{{- if .Values.peerLink.existingSecret }}{{ $ports = append $ports (int .Values.peerLink.port) }}{{ end }}
{{- if .Values.webhook.enabled }}{{ $ports = append $ports (int .Values.webhook.port) }}{{ end }}
{{- if eq .Values.dns.server "coredns" }}{{ $ports = append $ports (int .Values.dns.backendPort) }}{{ end }}
{{- if ne .Values.dns.server "builtin" }}{{ $ports = concat $ports (list 8081 8181 9153) }}{{ end }}
{{- if ne (len $ports) (len (uniq $ports)) }}
{{- $mistakes = append $mistakes (printf "two listeners in the pod share a port: %s" (join ", " $ports)) }}
{{- end }}

{{- with lookup "v1" "Service" .Release.Namespace "gslb-lite-dns" }}
{{- $live := 0 }}
{{- range .spec.ports }}{{ if eq (int .port) 53 }}{{ $live = add1 $live }}{{ end }}{{ end }}
{{- if ne $live (ternary 2 1 (not (or $.Values.service.splitProtocols (include "gslb.udpOnly" $)))) }}
{{- with include "gslb.portMergeMistake" . }}{{ $mistakes = append $mistakes . }}{{ end }}
{{- end }}
{{- end }}
{{- with $deployment := lookup "apps/v1" "Deployment" .Release.Namespace "gslb-lite" }}
{{- range (first .spec.template.spec.containers).ports }}
{{- if and (hasPrefix "dns-" (.name | default "")) (ne (int .containerPort) (int $.Values.dns.port)) }}
{{- with include "gslb.portMergeMistake" $deployment }}{{ $mistakes = append $mistakes . }}{{ end }}
{{- end }}
{{- end }}
{{- end }}

{{- if $mistakes }}{{ fail (printf "\n- %s" (join "\n- " (uniq $mistakes))) }}{{ end }}
