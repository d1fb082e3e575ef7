{{- $service := merge (deepCopy (.Values.coredns.service | default dict)) .Values.service }}
{{- $_ := set $service "annotations" (merge (deepCopy .Values.service.annotations) $service.annotations) }}
{{- $type := include "gslb.serviceType" . }}
{{- $udp := list (dict "name" "dns-udp" "protocol" "UDP" "port" 53 "targetPort" "dns-udp") }}
{{- $tcp := list (dict "name" "dns-tcp" "protocol" "TCP" "port" 53 "targetPort" "dns-tcp") }}
{{- if .Values.peerLink.existingSecret }}
{{- $tcp = append $tcp (dict "name" "link" "protocol" "TCP" "port" .Values.peerLink.port "targetPort" "link") }}
{{- end }}
{{- $public := list (dict "name" "gslb-lite-dns" "ports" (concat $udp $tcp) "annotations" $service.annotations) }}
{{- if include "gslb.isWitness" . }}
{{- $public = list (dict "name" "gslb-lite-link" "component" "link" "ports" (rest $tcp) "annotations" $service.annotations) }}
{{- else if include "gslb.udpOnly" . }}
{{- $_ := set (first $public) "ports" $udp }}
{{- else if $service.splitProtocols }}
{{- $public = list
  (dict "name" "gslb-lite-dns" "ports" $udp "annotations" $service.annotations)
  (dict "name" "gslb-lite-dns-tcp" "ports" $tcp "annotations" (merge (deepCopy $service.tcpAnnotations) $service.annotations))
}}
{{- end }}
{{- range $public }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "gslb.metadata" (dict "root" $ "name" .name "component" (.component | default "dns") "labels" $service.labels "annotations" .annotations) | nindent 2 }}
spec:
  type: {{ $type }}
  {{- if or (ne $type "ClusterIP") $service.externalIPs }}
  externalTrafficPolicy: {{ $service.externalTrafficPolicy }}
  {{- end }}
  {{- if eq $type "LoadBalancer" }}
  {{- include "gslb.present" (pick $service "loadBalancerIP" "loadBalancerClass" "loadBalancerSourceRanges") | nindent 2 }}
  {{- end }}
  {{- include "gslb.present" (pick $service "externalIPs" "ipFamilyPolicy") | nindent 2 }}
  selector:
    {{- include "gslb.selectorLabels" (list $ "controller") | nindent 4 }}
  ports:
    {{- toYaml .ports | nindent 4 }}
{{- end }}
---
# The status page has no login, so it is never on the public Service. The command line finds this one by its labels.
apiVersion: v1
kind: Service
metadata:
  {{- include "gslb.metadata" (dict "root" . "name" "gslb-lite-status" "component" "status") | nindent 2 }}
spec:
  type: ClusterIP
  # A replica that does not get ready is the one that people need to ask why.
  publishNotReadyAddresses: true
  selector:
    {{- include "gslb.selectorLabels" (list . "controller") | nindent 4 }}
  ports:
    - { name: http, protocol: TCP, port: 8080, targetPort: http }
    {{- if ne .Values.dns.server "builtin" }}
    - { name: coredns-metrics, protocol: TCP, port: 9153, targetPort: coredns-metrics }
    {{- end }}
