import type { ResourceKind } from '../model/object.ts';
import { grpcRouteMapper } from './grpc-route.ts';
import { httpRouteMapper } from './http-route.ts';
import { ingressMapper } from './ingress.ts';
import type { Mapper } from './mapper.ts';
import { openShiftRouteMapper } from './openshift-route.ts';
import { serviceMapper } from './service.ts';
import { tcpRouteMapper } from './tcp-route.ts';
import { tlsRouteMapper } from './tls-route.ts';
import { udpRouteMapper } from './udp-route.ts';
import { virtualServiceMapper } from './virtual-service.ts';

export const MAPPERS: readonly Mapper[] = [
  ingressMapper,
  httpRouteMapper,
  grpcRouteMapper,
  tlsRouteMapper,
  tcpRouteMapper,
  udpRouteMapper,
  serviceMapper,
  virtualServiceMapper,
  openShiftRouteMapper,
];

export const ROUTE_KINDS: readonly ResourceKind[] = MAPPERS.map(({ kind }) => kind);
