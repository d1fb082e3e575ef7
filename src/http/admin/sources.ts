import type { ZoneKeyStatus } from '../../dns/dnssec/keeper.ts';
import type { DnsServing, Responder } from '../../dns/server/responder.ts';
import type { ApiClient } from '../../kube/api/client.ts';
import type { Source } from '../../kube/store/source.ts';
import type { ObjectStore } from '../../kube/store/store.ts';
import type { Mapper } from '../../mappers/mapper.ts';
import type { OrderRecord } from '../../model/order.ts';
import type { QuorumView } from '../../model/ports.ts';
import type { Problem } from '../../model/problem.ts';
import type { ReconcilerView, RouteState } from '../../model/state.ts';
import type { Clock } from '../../model/time.ts';
import type { PeerStatus } from '../../peers/status.ts';
import type { ZoneStatus } from '../../publish/delegation/status.ts';
import type { Settings } from '../../runtime/settings/settings.ts';

export type SnapshotStatus = { readonly serving: boolean; readonly at?: number; readonly error?: string };

/** What the JSON routes read. `settings` holds secrets, so its fields are only ever copied out one by one. */
export type Sources = {
  readonly settings: Settings;
  readonly view: ReconcilerView;
  /** The same, for the history, which may be told late. The lists may not: `drain` decides from them. */
  readonly lateView?: ReconcilerView;
  readonly source: Source;
  readonly store: ObjectStore;
  /** The built-in ones when absent. */
  readonly mappers?: readonly Mapper[];
  /** Absent when objects come from manifests. */
  readonly client?: ApiClient;
  readonly peers: () => readonly PeerStatus[];
  /** Problems that the reconciler cannot know, such as a conflict over a DNSEndpoint. */
  readonly extraProblems: (route: RouteState) => readonly Problem[];
  readonly delegation: () => readonly ZoneStatus[];
  readonly orders?: OrderRecord;
  readonly quorum?: QuorumView;
  /** Why the controller runs without orders, if it does. */
  readonly ordersDisabled?: () => Pick<Problem, 'reason' | 'message'> | undefined;
  /** Absent when DNS is off. */
  readonly dns?: DnsServing;
  /** Absent when DNS is off. */
  readonly answersOf?: Responder['answersOf'];
  /** Absent when no zone is signed. */
  readonly dnssec?: () => readonly ZoneKeyStatus[];
  /** Absent without STATE_DIR. */
  readonly snapshot?: () => SnapshotStatus;
  readonly isLeader: () => boolean;
  readonly isReady: () => boolean;
  readonly clock: Clock;
};
