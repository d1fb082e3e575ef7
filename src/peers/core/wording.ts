import type { Policy } from '../../model/policy.ts';
import type { Standing } from '../../model/standing.ts';
import { policyText } from './facts.ts';
import { encode, MAX_NUMBERED_LENGTH } from './protocol.ts';
import { reduced, reducedReason } from './version-1.ts';

/** A shorter Policy is cheaper to repeat than to remember. */
const MAX_INLINE_LENGTH = 1024;

/** How one connection is told Policies: reduced in version 1, and from version 2 whole, with each long one sent once. */
export class PolicyWording {
  readonly #version: number;
  readonly #send: (frame: string) => void;
  readonly #numbers = new Map<string, number>();
  #length = 0;

  constructor(version: number, send: (frame: string) => void) {
    this.#version = version;
    this.#send = send;
  }

  /** Numbers are given up only between batches, since a batch follows the `policy` frames that it refers to. */
  beginBatch(): void {
    if (this.#length <= MAX_NUMBERED_LENGTH) return;
    this.#numbers.clear();
    this.#length = 0;
  }

  /** What the connection is to know of the Policy. */
  carried(policy: Policy): Policy {
    return this.#version === 1 ? reduced(policy) : policy;
  }

  /** Version 1 knows of no orders, and of fewer reasons. */
  carriedStanding(standing: Standing): Standing {
    if (this.#version > 1) return standing;
    const reason = reducedReason(standing.reason);
    if (reason === standing.reason && !(standing.subjects || standing.order)) return standing;
    return { ...standing, reason, subjects: undefined, order: undefined };
  }

  get carriesHolds(): boolean {
    return this.#version > 1;
  }

  hasNumbered(text: string): boolean {
    return this.#numbers.has(text);
  }

  /** What stands for a carried Policy in a batch. A long one that has no number yet is sent first. */
  entryFor(policy: Policy): Policy | number {
    const text = policyText(policy);
    if (this.#version === 1 || text.length <= MAX_INLINE_LENGTH) return policy;
    let number = this.#numbers.get(text);
    if (number === undefined) {
      number = this.#numbers.size;
      const frame = encode({ type: 'policy', number, policy });
      this.#numbers.set(text, number);
      this.#length += frame.length;
      this.#send(frame);
    }
    return number;
  }
}
