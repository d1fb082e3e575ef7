// What the reader has chosen lives in the URL, so that a reload, Back and a shared link all keep it.

const KEYS = ['search', 'state', 'change', 'held', 'cluster', 'case', 'effect', 'page'] as const;

/** An empty value is not chosen. `cluster` is the one supposed to be out, and `case` is `drain` or `loss`. */
export type Choices = Readonly<Record<(typeof KEYS)[number], string>>;

export const NO_CHOICES = Object.fromEntries(KEYS.map((key) => [key, ''])) as Choices;

export function choices(): Choices {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries(KEYS.map((key) => [key, query.get(key) ?? ''])) as Choices;
}

/** From 1. */
export function chosenPage(): number {
  const page = Number(choices().page);
  return Number.isSafeInteger(page) && page > 1 ? page : 1;
}

export function chosenHost(): string {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return location.hash.slice(1);
  }
}

/** `depth` is how many steps back the list of hosts is. It is 0 for the list, and for a host that was linked to. */
type HistoryStep = { readonly depth: number };

/** Any choice but a page starts at the first page. */
export function choose(changed: Partial<Choices>, how: 'pushState' | 'replaceState' = 'pushState'): void {
  const chosen = Object.entries({ ...choices(), page: '', ...changed });
  const url = new URL(location.href);
  url.search = String(
    new URLSearchParams(chosen.filter(([key, value]) => value && !(key === 'page' && value === '1'))),
  );
  if (url.href !== location.href) history[how](history.state, '', url);
}

/** Undoes the steps that opened the explanation, so that none is left for Back to stumble over. */
export function leaveHost(): void {
  const { depth }: HistoryStep = history.state;
  if (depth > 0) history.go(-depth);
  else {
    history.replaceState(history.state, '', location.pathname + location.search);
    dispatchEvent(new PopStateEvent('popstate'));
  }
}

/** Calls `follow` now, and whenever a link, Back or Forward leads elsewhere. */
export function watchPlace(follow: () => void): void {
  let depthOfNext = 0;
  const arrive = () => {
    const host = chosenHost();
    const step: HistoryStep = history.state ?? { depth: host ? depthOfNext : 0 };
    history.replaceState(step, '');
    depthOfNext = host && step.depth === 0 ? 0 : step.depth + 1;
    follow();
  };
  addEventListener('popstate', arrive);
  arrive();
}
