import { problemsFrom } from '../../model/problem.ts';

export const RECONCILER_REASONS = {
  HostOutsideZone: ['warning', '{host} is skipped: it is not in {zones}'],
  InvalidHost: ['error', '{quoted} is not a DNS name'],
  ReservedHost: ['error', '{host} is skipped: the prefix {prefix} is reserved for peers'],
  HostNotAllowed: ['error', '{host} is skipped: HOST_NAMESPACES keeps {name} for {namespaces}'],
  HostConflict: ['error', '{host} is skipped: the namespace {namespace} has it'],
  TooManyHosts: ['error', 'only the first {limit} of {count} hosts are served'],
  SkippedHostNotFound: ['warning', 'k8gb.io/skip-hosts names {hosts}, which the route does not have'],
  MixedAddresses: [
    'warning',
    'the status has the private {inside} beside the public {outside}, and both are published: leave one out with IGNORE_STATUS_CIDRS',
  ],
  TooManyAddresses: ['warning', 'only {limit} of {count} addresses are served'],
  InvalidAddress: ['warning', '{quoted} is not an address'],
  'InvalidAddress.useless': ['warning', '{quoted} is left out: {refusal}'],
  AddressSteered: ['warning', '{quoted} is left out: we answer that name ourselves'],
  'AddressSteered.alias': ['warning', '{quoted} is left out: it leads to {alias}, which we answer ourselves'],
  AddressesKept: ['warning', '{host} has lost its status addresses, and keeps the last ones for a while'],
  NoAddress: ['warning', '{host} has no address yet: wait for its load balancer, or set k8gb.io/exposed-ip-addresses'],
  'NoAddress.broken': ['warning', '{host} has no address while its way in does not work'],
  'NoAddress.ignored': ['warning', '{host} has no address: IGNORE_STATUS_CIDRS leaves out all that its status gives'],
  'NoAddress.mistyped': ['warning', '{host} has no address while the override of its way in is mistyped'],
  HostnameUnresolved: ['warning', '{hostname} has given no address: {detail}'],
  BackendNotFound: ['warning', '{subject} does not exist'],
  'BackendNotFound.none': ['warning', '{host} has no backend that can take traffic'],
  NoReadyEndpoints: ['warning', '{host}: {detail}'],
  NothingChecked: [
    'warning',
    '{host} has no backend whose health we can read: set k8gb.io/probe, or k8gb.io/health-policy: none if that is meant',
  ],
  'NothingChecked.external': ['warning', 'the external {tag} counts as healthy whatever happens: set k8gb.io/probe'],
  ExternalIsCluster: ['warning', 'the external {tag} is left out: a cluster has that tag, so give it another name'],
  ProbeRefused: ['warning', '{address} is not probed: {detail}'],
  FallbackUnusable: ['warning', '{host} cannot be a CNAME for its fallback; give it IP addresses'],
  'FallbackUnusable.loop': [
    'warning',
    '{host} also matches its fallback, which loops unless {alias} has its own record',
  ],
  NoQuorum: ['warning', '{host} gets SERVFAIL here: no majority of the fleet is in reach and agrees on its answer'],
  QuorumImpossible: [
    'error',
    '{host} gets SERVFAIL: k8gb.io/quorum needs the peer link, and three members in EXT_GSLB_CLUSTERS_GEO_TAGS and WITNESS_TAGS, this one included',
  ],
  'QuorumImpossible.coreDns': [
    'error',
    'k8s_crd knows no lease, so k8gb.io/quorum is not kept for {host}: use the built-in responder',
  ],
  'QuorumImpossible.several': [
    'error',
    '{host} gets SERVFAIL: under k8gb.io/quorum an answer may name only one member',
  ],
  NoGeoDatabase: ['warning', '{strategy} needs GEOIP_DATABASE: until it is set, every client gets every cluster'],
  'NoGeoDatabase.map': [
    'warning',
    'k8gb.io/geo-map needs GEOIP_DATABASE: until it is set, no client matches a place, even in a rule that ends in stop',
  ],
  StopLacksFamily: [
    'warning',
    '{host}: the stop rule for {tags} has no {family} address, and resolvers may give its empty answer to every client: give it one',
  ],
  PolicyOverridden: ['warning', '{host} follows the older {subject}, which differs in {parts}'],
  PolicyDrift: ['warning', '{host}: cluster {tag} differs in {parts}'],
  'PolicyDrift.revision': [
    'warning',
    '{host}: cluster {tag} follows policy-revision {theirs}, and this one {ours}: compare their namespaces, ORDERS_FROM and releases',
  ],
  PolicySuperseded: [
    'warning',
    '{host} follows policy-revision {revision} from cluster {tag}, and this route has {own}',
  ],
  GroupDiffers: [
    'warning',
    '{host} is steered as {leader} is, to keep the group {group} together: give them one strategy, primary-geotag, weights and geo-map',
  ],
  GroupTooLarge: ['error', 'the group {group} has more than {limit} hosts, so each is decided alone: divide it'],
  OlderPeer: [
    'warning',
    '{host}: the name servers of {tags} run an older release, which ignores {feature}: upgrade them',
  ],
  'OlderPeer.unlinked': [
    'warning',
    '{host}: the name servers of {tags} may ignore {feature}: only the peer link can tell their release',
  ],
  Held: [
    'warning',
    '{host}: {tag} is held, and gets no traffic even if the others fail. Once its data is current, run: {command}',
  ],
  HoldsUnheard: [
    'warning',
    '{host} gets SERVFAIL until the link to {tags} tells whether this cluster is held. If its data is current, run: {command}',
  ],
  HoldsNotShared: [
    'warning',
    '{host}: polling carries no holds to or from {tags}. Each cluster keeps those that it placed, until a failback there, but one that was lost answers with itself when it returns, and a drain looks like a failure: set up the peer link',
  ],
  ManualWithoutQuorum: [
    'warning',
    '{host} has failback: manual without quorum. In a partition both sides answer with themselves, and two clusters cannot tell which was cut off, so the hold stands afterwards: set k8gb.io/quorum, with three members',
  ],
  KindUnread: ['warning', '{kind} cannot be read from the API server, so the hosts stay as remembered'],
  MapperFailed: ['error', 'the object could not be read: {error}'],
  OverLimit: [
    'error',
    'the route is refused: it counts as {size} ordinary routes, and the namespace {namespace} has used up NAMESPACE_ROUTE_LIMIT ({limit})',
  ],
  'OverLimit.large': [
    'error',
    'the route is refused: it counts as {size} ordinary routes, more than a tenth of NAMESPACE_ROUTE_LIMIT ({limit}); give it fewer hosts or addresses',
  ],
  'OverLimit.crowded': ['error', 'the route is refused: {limit} other routes have {crowded}'],
} as const;

export const problem = problemsFrom(RECONCILER_REASONS);
