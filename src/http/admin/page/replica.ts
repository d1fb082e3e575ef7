// A Service or a proxy draws a replica for each request, and each replica has its own view and history. So the page
// follows one of them, and asks again when it draws another.

/** In a reply, the replica that gave it. In a request, the only one that may answer: any other gives WRONG_REPLICA. */
export const REPLICA_HEADER = 'gslb-replica';
export const WRONG_REPLICA = 412;

/** With three replicas, 20 draws miss the followed one 3 times in 10,000. */
const DRAWS_FOR_FOLLOWED = 20;
/** A replica that is starting gives no name, and another one may be ready. */
const DRAWS_FOR_ANY = 8;

let followed: string | undefined;
/** How many replies a followed replica has given. */
let heard = 0;

export function followedReplica(): string | undefined {
  return followed;
}

/** Moves on to another replica when the followed one is not found. When none names itself, gives the last reply. */
export async function fetchFromOne(url: string, signal: AbortSignal): Promise<Response> {
  const wanted = followed;
  const headers: Record<string, string> = wanted ? { [REPLICA_HEADER]: wanted } : {};
  const heardBefore = heard;
  // A replica that answered another request meanwhile is still there: this one was only slow or unlucky.
  const giveUp = () => {
    if (followed === wanted && heard === heardBefore) followed = undefined;
  };
  for (let draws = 1; ; draws++) {
    const response = await fetch(url, { headers, signal }).catch((error) => {
      if (error.name === 'TimeoutError') giveUp();
      throw error;
    });
    const name = response.status === WRONG_REPLICA ? null : response.headers.get(REPLICA_HEADER);
    if (name) followed ??= name;
    if (name === followed) heard++;
    if (name === followed || (!wanted && !followed && draws === DRAWS_FOR_ANY)) return response;
    await response.body?.cancel();
    if (draws === DRAWS_FOR_FOLLOWED) giveUp();
    if (followed !== wanted || draws === DRAWS_FOR_FOLLOWED) return fetchFromOne(url, signal);
  }
}
