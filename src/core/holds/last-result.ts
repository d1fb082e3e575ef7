import { sameList } from '../../model/collections.ts';

/**
 * A pure function that gives its last result again for the `same` arguments. Hosts behind one ingress change together
 * and alike, so they share the work and its objects. The `state` benchmark needs it.
 */
export function keepingLast<Given extends readonly unknown[], Result>(
  work: (...given: Given) => Result,
  same: (a: Given, b: Given) => boolean = sameList,
) {
  let last: { readonly given: Given; readonly result: Result } | undefined;
  return (...given: Given): Result => {
    if (!last || !same(last.given, given)) last = { given, result: work(...given) };
    return last.result;
  };
}
