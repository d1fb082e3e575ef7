{{- if ne .Values.dns.server "builtin" }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "gslb.metadata" (dict "root" . "name" "gslb-lite-coredns" "component" "dns") | nindent 2 }}
data:
  Corefile: |
    {{- include "gslb.corefile" . | trim | nindent 4 }}
{{- if include "gslb.emptyGeoip" . }}
binaryData:
  {{- /* MaxMind's format: a search tree of one node that leads to no record, and the metadata. */}}
  empty.mmdb: AAABAAABAAAAAAAAAAAAAAAAAAAAAKvN701heE1pbmQuY29t6VtiaW5hcnlfZm9ybWF0X21ham9yX3ZlcnNpb26hAltiaW5hcnlfZm9ybWF0X21pbm9yX3ZlcnNpb26gS2J1aWxkX2Vwb2NoAQIBTWRhdGFiYXNlX3R5cGVFRW1wdHlLZGVzY3JpcHRpb27hQmVuS05vIG5ldHdvcmtzSmlwX3ZlcnNpb26hBklsYW5ndWFnZXMABEpub2RlX2NvdW50wQFLcmVjb3JkX3NpemWhGA==
{{- end }}
{{- end }}
