{{- $k8gb := .Values.k8gb }}
{{- $selector := include "gslb.selectorLabels" (list . "controller") }}
{{- $annotations := deepCopy $k8gb.podAnnotations }}
{{- if $k8gb.exposeMetrics }}
{{- $_ := merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" (include "gslb.statusPort" .)) }}
{{- end }}
{{- if ne .Values.dns.server "builtin" }}
{{- $_ := set $annotations "checksum/corefile" (include "gslb.corefile" . | sha256sum) }}
{{- end }}
{{- $mounts := concat (include "gslb.volumeMounts" . | fromYamlArray) .Values.extraVolumeMounts ($k8gb.extraVolumeMounts | default list) .Values.coredns.extraVolumeMounts }}
{{- $volumes := concat (include "gslb.volumes" . | fromYamlArray) .Values.extraVolumes ($k8gb.extraVolumes | default list) .Values.coredns.extraVolumes }}
{{- $first := concat (.Values.initContainers | default list) (include "gslb.geoipContainer" (list . true) | fromYamlArray) }}
{{- $beside := concat (include "gslb.geoipContainer" (list . false) | fromYamlArray) (.Values.extraContainers | default list) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gslb.metadata" (dict "root" . "name" "gslb-lite" "component" "controller") | nindent 2 }}
spec:
  replicas: {{ include "gslb.replicas" . }}
  minReadySeconds: {{ .Values.rollout.minReadySeconds }}
  strategy:
    {{- if or (include "gslb.stateOutlivesPod" .) (include "gslb.isWitness" .) }}
    type: Recreate
    {{- else }}
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
    {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "gslb.labels" (list . "controller") | fromYaml) $k8gb.podLabels | toYaml | nindent 8 }}
      {{- include "gslb.present" (dict "annotations" $annotations) | nindent 6 }}
    spec:
      serviceAccountName: {{ .Values.serviceAccount.name | quote }}
      {{- if include "gslb.isWitness" . }}
      automountServiceAccountToken: false
      {{- end }}
      terminationGracePeriodSeconds: {{ add .Values.rollout.shutdownDelaySeconds 15 }}
      {{- include "gslb.podBasics" . | nindent 6 }}
      {{- include "gslb.present" (dict "affinity" $k8gb.affinity "priorityClassName" .Values.priorityClassName "volumes" $volumes "initContainers" $first) | nindent 6 }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          # Without this, the pods that a rollout is about to end would count, and the new ones could share a node.
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- $selector | nindent 14 }}
        {{- end }}
        {{- end }}
      containers:
        - name: gslb-lite
          image: {{ include "gslb.image" . | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args: [run]
          env:
            {{- include "gslb.env" (include "gslb.settings" . | fromJson) | nindent 12 }}
            {{- if .Values.infoblox.enabled }}
            {{- range list "INFOBLOX_WAPI_USERNAME" "INFOBLOX_WAPI_PASSWORD" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef:
                  name: {{ $.Values.infoblox.existingSecret | quote }}
                  key: {{ . }}
            {{- end }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: http, containerPort: {{ include "gslb.statusPort" . }}, protocol: TCP }
            {{- if not (include "gslb.isWitness" .) }}
            # Named here whichever container listens. Helm 3 merges ports by number, and loses one of the two if they move.
            - { name: dns-udp, containerPort: {{ .Values.dns.port }}, protocol: UDP }
            - { name: dns-tcp, containerPort: {{ .Values.dns.port }}, protocol: TCP }
            {{- end }}
            {{- if .Values.peerLink.existingSecret }}
            - { name: link, containerPort: {{ .Values.peerLink.port }}, protocol: TCP }
            {{- end }}
            {{- if .Values.webhook.enabled }}
            - { name: webhook, containerPort: {{ .Values.webhook.port }}, protocol: TCP }
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            {{- include "gslb.readinessTiming" . | nindent 12 }}
          resources:
            {{- toYaml $k8gb.resources | nindent 12 }}
          securityContext:
            {{- include "gslb.securityContext" $k8gb.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- include "gslb.present" (dict "volumeMounts" $mounts) | nindent 10 }}
        {{- if ne .Values.dns.server "builtin" }}
        {{- include "gslb.corednsContainer" . | nindent 8 }}
        {{- end }}
        {{- with $beside }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- if and .Values.podDisruptionBudget.enabled (gt (int (include "gslb.replicas" .)) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "gslb.metadata" (dict "root" . "name" "gslb-lite" "component" "controller") | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
{{- end }}
