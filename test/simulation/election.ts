/** Shorter than a real Lease, so that a new leader starts while the votes of the last are still out. */
const TERM_MS = 1500;
const RENEW_MS = 500;

/** Has the replica stand for its cluster's Lease from now on. The one that holds it casts the cluster's votes. */
export function standForLease(replica) {
  const { site, process, fleet } = replica;
  const now = process.now();
  if (replica.ready && (site.lease?.holder === replica || !(site.lease?.until > now))) {
    site.lease = { holder: replica, until: now + TERM_MS };
    fleet.quorum.lead(site.lease.until);
  }
  process.after(RENEW_MS, () => standForLease(replica));
}
