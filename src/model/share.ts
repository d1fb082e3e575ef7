type Parts = Record<string, unknown>;

/**
 * Replaces each part of the plain data `next` with the equal part at the same place in `known`, so that it is held once.
 * Gives whether the two are equal as a whole. The peak memory in the `scale` benchmark needs this.
 */
export function shareParts(next: unknown, known: unknown): boolean {
  if (next === known) return true;
  if (!isParts(next) || !isParts(known) || Array.isArray(next) !== Array.isArray(known)) return false;
  const keys = Object.keys(next);
  let equal = keys.length === Object.keys(known).length;
  for (const key of keys) {
    if (!Object.hasOwn(known, key) || !shareParts(next[key], known[key])) equal = false;
    // Equal strings are copies too.
    else next[key] = known[key];
  }
  return equal;
}

function isParts(value: unknown): value is Parts {
  return typeof value === 'object' && value !== null;
}
