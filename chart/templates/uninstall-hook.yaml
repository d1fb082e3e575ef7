{{- /*
It runs after the deletion, with rights of its own. Before it, the controller would put each finalizer straight back;
after it, a replica that is still stopping has no right to.
*/ -}}
{{- $enabled := ternary (toString .Values.uninstallHook.enabled) "false" (empty (include "gslb.isWitness" .)) }}
{{- if or (eq $enabled "true") (and (eq $enabled "auto") .Values.infoblox.enabled) }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $account := ternary "gslb-lite-uninstall" .Values.serviceAccount.name .Values.k8gb.deployRbac }}
{{- $common := dict "root" . "name" "gslb-lite-uninstall" "component" "uninstall" "serviceAccount" $account }}
{{- if .Values.k8gb.deployRbac }}
{{- $early := merge (dict "annotations" (merge (dict "helm.sh/hook-weight" "-1") $hook)) $common }}
{{- $rules := include "gslb.rules" (list (include "gslb.routeKinds" .) (dict "verbs" (list "get" "list" "patch"))) }}
{{- $rules = print $rules (include "gslb.customHostRule" .) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "gslb.metadata" $early | nindent 2 }}
{{ include "gslb.grantOnRoutes" (merge (dict "name" (printf "%s-uninstall" (include "gslb.globalName" .)) "rules" $rules) $early) }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "gslb.metadata" (merge (dict "annotations" $hook) $common) | nindent 2 }}
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 900
  template:
    metadata:
      labels:
        {{- include "gslb.labels" (list . "uninstall") | nindent 8 }}
        # A mesh's sidecar would keep the Job from ever finishing.
        sidecar.istio.io/inject: "false"
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $account | quote }}
      {{- include "gslb.podBasics" . | nindent 6 }}
      containers:
        - name: cleanup
          image: {{ include "gslb.image" . | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args: [cleanup, --finalizers-only]
          env:
            {{- include "gslb.env" (pick (include "gslb.settings" . | fromJson) "POD_NAMESPACE" "WATCH_NAMESPACES" "ROUTE_SELECTOR" "LEASE_NAME") | nindent 12 }}
          resources:
            {{- toYaml .Values.k8gb.resources | nindent 12 }}
          securityContext:
            {{- include "gslb.securityContext" .Values.k8gb.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
