import { type Problem, problemsFrom } from '../../model/problem.ts';

export const DOCTOR_REASONS = {
  ControllerUnreachable: ['error', '{error}'],
  ControllerNotReady: ['error', 'the replica that answered is {phase}'],
  ViewStale: ['error', 'its watches make no progress, so it has gone silent towards its peers'],
  WatchFailing: ['error', '{kinds} cannot be read: {error}'],
  PermissionMissing: ['error', 'the controller may not list and watch {kind}'],
  'PermissionMissing.write': ['error', 'the controller may not {verbs} {resource} in {namespaces}'],
  KindNotWatched: ['warning', 'the controller may not read {kinds}, so routes that need them are not served'],
  PermissionsUnknown: ['warning', '{error}'],
  DnsEndpointCrdMissing: [
    'error',
    'the DNSEndpoint CRD is missing: ExternalDNS and CoreDNS get no records, and a restart forgets failback delays',
  ],
  ParentUnknown: ['warning', 'the delegation of {zone} was not checked: EDGE_DNS_SERVERS is not set'],
  ParentUnreachable: ['error', 'no server of {parent} could tell: {error}'],
  ZoneNotDelegated: ['error', '{parent} has no NS records for {zone}'],
  DelegationFailing: ['error', '{reason}: {message}'],
  LeaderNotReached: [
    'warning',
    'whether the delegation of {zone} can be written was not checked: only followers answered',
  ],
  NameServerMissing: ['error', '{name} is not among the NS records of {zone}, so resolvers never ask {tag}'],
  NameServerUnexpected: ['warning', '{name} is a name server of {zone}, but of no known cluster'],
  WitnessDelegated: ['error', '{name} is among the NS records of {zone}, but {tag} is a witness and answers no query'],
  GlueMissing: ['error', '{name} has no address in {parent}'],
  GlueWrong: ['error', '{name} is {glue} in {parent}, but this cluster is at {ours}'],
  UdpUnreachable: ['error', '{name} does not reply over UDP: {error}'],
  TcpUnreachable: ['error', '{name} does not reply over TCP: {error}'],
  NameServerLame: ['error', '{server} answers {rcode} for {zone}'],
  'NameServerLame.authority': ['error', '{server} answers without authority for {zone}'],
  ZoneNotSigned: [
    'error',
    '{parent} has a DS record for {zone}, but {server} does not sign, so validating resolvers refuse its answers',
  ],
  NameServerNotSigning: ['warning', '{server} does not sign {zone}, and other name servers do'],
  DsMissing: ['warning', '{zone} is signed, but {parent} has no DS record for it, so no resolver validates it'],
  DsMatchesNoKey: [
    'error',
    'no DS record of {zone} (for key {ds}) matches a key with which {server} signs its key set ({keys}), so validating resolvers refuse its answers',
  ],
  KeyNotPublished: ['error', '{server} signs {zone} with key {keys}, which {other} does not publish'],
  KeysDiffer: ['warning', 'for {zone}, {server} {keys}, but {other} {otherKeys}'],
  AnswersDiffer: ['error', '{server} differs from {tag}: {differences}'],
  PeerNotHeard: ['error', '{tag} is {state}{cause}'],
  PeerLinkDown: ['warning', '{tag} is heard by {transport}, not by its own link{cause}'],
  WitnessNotLinked: ['warning', 'the witness {tag} has no link from here, so its vote is lost{cause}'],
  MajorityNotLinked: ['error', '{tag} counts {linked} of {members} members: it has no link of version 2 to {missing}'],
  TooFewMembers: ['warning', 'the fleet has {members} members, and a quorum needs three'],
  PeerHasOldAddress: ['error', 'k8gb in {context} has {polled} for {name}, but this cluster is at {ours}'],
  PeerAddressUnchecked: ['error', 'the address that k8gb in {context} polls was not checked: {error}'],
  OrdersOff: ['warning', 'this cluster runs without orders ({reason}: {message})'],
  OrderLeftOut: ['warning', '{where} is left out ({reason}: {message})'],
  OrdersDisagree: ['warning', '{tag} has another version, or none, of: {orders}'],
  HostDown: ['error', 'no cluster is eligible for {hosts}'],
  HostMissing: ['warning', '{tag} has no route for {hosts}'],
  ProbesRefused: ['warning', '{reason} on {routes}: {message}'],
  RouteErrors: ['error', '{reason} on {routes}: {message}'],
  RouteWarnings: ['warning', '{reason} on {routes}: {message}'],
} as const;

const problem = problemsFrom(DOCTOR_REASONS);

/** As `doctor -o json` prints it. */
export type Finding = Pick<Problem, 'severity' | 'reason' | 'message'> & { readonly remedy: string };

export function finding<Key extends keyof typeof DOCTOR_REASONS>(
  key: Key,
  values: Parameters<typeof problem<Key>>[1],
  remedy: string,
): Finding {
  const { severity, reason, message } = problem(key, values);
  return { severity, reason, message, remedy };
}
