// All that a replica runs. The imports are static, so that the long run can be bundled.
export * from '../../src/controller/answers.ts';
export * from '../../src/core/reconciler/quorum.ts';
export * from '../../src/core/reconciler/reconciler.ts';
export * from '../../src/kube/store/store.ts';
export * from '../../src/mappers/ingress.ts';
export * from '../../src/mappers/registry.ts';
export * from '../../src/model/decision.ts';
export * from '../../src/model/kinds/dns-endpoint.ts';
export * from '../../src/model/kinds/drain.ts';
export * from '../../src/model/kinds/endpoint-slice.ts';
export * from '../../src/model/kinds/service.ts';
export * from '../../src/model/kinds/trim.ts';
export * from '../../src/peers/core/fleet.ts';
export * from '../../src/probes/prober.ts';
export * from '../../src/publish/records/render.ts';
