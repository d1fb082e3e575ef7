{{- /*
A CRD that k8gb or ExternalDNS has installed is left alone. A crds/ folder would not do: Helm 4 applies it over what
exists. Ours is never deleted, because every DNSEndpoint would go with it, and ExternalDNS would then remove the
delegation that the other clusters depend on.
*/ -}}
{{- if and .Values.k8gb.deployCrds (not (include "gslb.isWitness" .)) }}
{{- if not (include "gslb.foreign" (list . "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "dnsendpoints.externaldns.k8s.io")) }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dnsendpoints.externaldns.k8s.io
  annotations:
    api-approved.kubernetes.io: https://github.com/kubernetes-sigs/external-dns/pull/2007
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: externaldns.k8s.io
  scope: Namespaced
  names:
    kind: DNSEndpoint
    listKind: DNSEndpointList
    plural: dnsendpoints
    singular: dnsendpoint
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                endpoints:
                  type: array
                  items:
                    type: object
                    # ExternalDNS's further fields, present and future, are kept as they are.
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      dnsName: { type: string }
                      recordType: { type: string }
                      recordTTL: { type: integer, format: int64 }
                      targets: { type: array, items: { type: string } }
                      labels: { type: object, additionalProperties: { type: string } }
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
{{- end }}
{{- end }}
