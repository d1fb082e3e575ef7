// Local drains and announcements have no versions and no withdrawals: they last while their origin says so. So that
// none can circle among peers after that, they are passed on one hop only.
import { type Announcement, type BookLine, type BookLines, ORDER_LIMITS } from '../../model/order.ts';

const { announcementMs } = ORDER_LIMITS;

export const originOf = (line: BookLine): string => (line.order ?? line.announcement).origin;
export const isNotice = ({ order }: BookLine): boolean => !order || (order.kind === 'drain' && order.local === true);

export class NoticeBoard {
  readonly #tag: string;
  readonly #startedAt: number;
  #lines = new Map<string, BookLine>();
  #lapses = new Map<string, number>();

  constructor(tag: string, now: number) {
    this.#tag = tag;
    this.#startedAt = now;
  }

  /** When each announcement lapses, or did. */
  lapses(): Iterable<number> {
    return this.#lapses.values();
  }

  drop(matches: (line: BookLine, key: string) => boolean): void {
    for (const [key, line] of this.#lines) if (matches(line, key)) this.#lines.delete(key);
  }

  /** `books` has ours and each linked peer's, by tag. */
  review(books: ReadonlyMap<string, BookLines>, mayRelay: (tag: string) => boolean, now: number): BookLines {
    const lines = new Map<string, BookLine>();
    for (const [tag, book] of books) {
      for (const [key, line] of book) {
        if (!isNotice(line) || line.hearsay) continue;
        const origin = originOf(line);
        if (origin === tag) lines.set(key, line);
        else if (!books.has(origin) && mayRelay(tag) && !lines.has(key)) lines.set(key, { ...line, hearsay: true });
      }
    }
    // A cluster that cannot be heard is still drained, for all we know.
    for (const [key, line] of this.#lines) {
      if (lines.size >= ORDER_LIMITS.ended) break;
      if (line.order && !lines.has(key) && !books.has(line.order.origin)) lines.set(key, { ...line, hearsay: true });
    }
    const lapses = new Map<string, number>();
    for (const [key, { announcement }] of lines) {
      if (!announcement) continue;
      const lapsesAt = this.#lapses.get(key) ?? (this.#isLeftOver(announcement) ? now : now + announcementMs);
      lapses.set(key, lapsesAt);
      if (lapsesAt <= now) lines.delete(key);
    }
    this.#lapses = lapses;
    this.#lines = lines;
    return lines;
  }

  /** By a command that died well before this replica started. */
  #isLeftOver({ origin, at }: Announcement): boolean {
    return origin === this.#tag && at + 2 * announcementMs < this.#startedAt;
  }
}
