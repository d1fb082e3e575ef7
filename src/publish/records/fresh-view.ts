import { trimObject } from '../../model/kinds/trim.ts';
import type { KubeObject, Lookup, ResourceKind, StoreChange } from '../../model/object.ts';
import type { Cancel, Clock } from '../../model/time.ts';

export type Ref<Kept extends KubeObject = KubeObject> = {
  readonly kind: ResourceKind<Kept>;
  readonly namespace: string;
  readonly name: string;
};

type FreshEntry = {
  readonly ref: Ref;
  /** The newest version that we know of. */
  readonly object: KubeObject;
  /** That version, and every one before it, no longer exists. */
  readonly gone: boolean;
  readonly at: number;
};

const TRUST_MS = 30_000;

/**
 * The store, corrected by what the API server has told us directly. The watch brings our own writes back late, and a
 * writer that went by the store alone would repeat them, or skip a change back to the value that the store still has.
 */
export class FreshView {
  readonly #store: Lookup;
  readonly #clock: Clock;
  readonly #onDoubt: (ref: Ref) => void;
  /** Oldest first. */
  readonly #entries = new Map<string, FreshEntry>();
  readonly #doubted = new Set<string>();
  #cancelExpiry: Cancel | undefined;

  /** `onDoubt` hears of each write that the watch never confirmed. */
  constructor(store: Lookup, clock: Clock, onDoubt: (ref: Ref) => void) {
    this.#store = store;
    this.#clock = clock;
    this.#onDoubt = onDoubt;
  }

  get<Kept extends KubeObject>(ref: Ref<Kept>): Kept | undefined {
    const entry = this.#entries.get(idOf(ref));
    if (!entry) return this.#store.get(ref.kind, ref.namespace, ref.name);
    return entry.gone ? undefined : (entry.object as Kept);
  }

  /** Whether the object must be read from the API server before anything is decided. */
  isDoubted(ref: Ref): boolean {
    return this.#doubted.has(idOf(ref));
  }

  doubt(ref: Ref): void {
    this.#doubted.add(idOf(ref));
  }

  /** Takes the API server's answer to a write or a read. */
  saw(ref: Ref, answer: KubeObject): void {
    this.#note({ ref, object: trimObject(ref.kind, answer), gone: false, at: this.#clock.now() });
  }

  /** `last` is what we believed in when we sent the request. */
  sawGone(ref: Ref, last: KubeObject | undefined): void {
    this.#doubted.delete(idOf(ref));
    if (last) this.#note({ ref, object: last, gone: true, at: this.#clock.now() });
  }

  storeChanged({ kind, before, after }: StoreChange): void {
    const metadata = (after ?? before)?.metadata;
    if (!metadata) return;
    const id = idOf({ kind, namespace: metadata.namespace, name: metadata.name });
    const entry = this.#entries.get(id);
    if (!entry) return;
    // The store goes back only when etcd was restored, and then what we were told before no longer holds.
    const restored = Number(after?.metadata.resourceVersion) < Number(before?.metadata.resourceVersion);
    const confirmed = after ? hasCaughtUp(after, entry) : metadata.uid === entry.object.metadata.uid;
    if (restored || confirmed) this.#entries.delete(id);
  }

  close(): void {
    this.#cancelExpiry?.();
  }

  #note(entry: FreshEntry): void {
    const { kind, namespace, name } = entry.ref;
    const id = idOf(entry.ref);
    this.#doubted.delete(id);
    this.#entries.delete(id);
    const stored = this.#store.get(kind, namespace, name);
    if (stored && hasCaughtUp(stored, entry)) return;
    this.#entries.set(id, entry);
    this.#cancelExpiry ??= this.#clock.after(TRUST_MS, () => this.#expire());
  }

  // The watch may never confirm a write: the object may have come and gone while it was interrupted.
  #expire(): void {
    this.#cancelExpiry = undefined;
    for (const [id, { ref, gone, at }] of this.#entries) {
      const leftMs = at + TRUST_MS - this.#clock.now();
      if (leftMs > 0) {
        this.#cancelExpiry = this.#clock.after(Math.max(leftMs, 1000), () => this.#expire());
        return;
      }
      this.#entries.delete(id);
      if (gone && !this.get(ref)) continue;
      this.#doubted.add(id);
      this.#onDoubt(ref);
    }
  }
}

function idOf({ kind, namespace, name }: Ref): string {
  return `${kind.group}/${kind.kind}/${namespace}/${name}`;
}

// Within one kind, resource versions are integers that only grow (KEP-5504).
function hasCaughtUp(stored: KubeObject, { object, gone }: FreshEntry): boolean {
  const ahead = Number(stored.metadata.resourceVersion) - Number(object.metadata.resourceVersion);
  return gone ? stored.metadata.uid !== object.metadata.uid && !(ahead < 0) : !(ahead < 0);
}
