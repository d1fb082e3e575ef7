import { expect, it } from 'vitest';
import { HashPart } from '../../../../src/dns/server/zone/hash-index.ts';
import { seededRandom } from '../../support/authority.ts';

it('keeps exactly what was added and not deleted, while hashes collide and it grows and shrinks', () => {
  const random = seededRandom();
  const part = new HashPart<number>();
  const kept = new Set<number>();
  // Hashes around 0 make runs that wrap round the end.
  const hashOf = (value: number) => (value % 40) - 20;
  function has(value: number): boolean {
    let slot = part.slotOf(hashOf(value));
    while (slot >= 0 && part.at(slot) !== value) slot = part.slotOf(hashOf(value), slot);
    return slot >= 0;
  }
  for (let step = 0; step < 8000; step++) {
    const value = Math.floor(random() * 200);
    expect(has(value)).toBe(kept.has(value));
    const isGrowing = step % 2000 < 1000;
    if (kept.delete(value)) part.delete(hashOf(value), value);
    else if (isGrowing) {
      kept.add(value);
      part.add(hashOf(value), value);
    }
  }
});
