import type { ResourceKind } from '../../model/object.ts';

export type WatchRequest = {
  readonly kind: ResourceKind;
  /** Absent for all namespaces. */
  readonly namespaces?: readonly string[];
  /** Watch all namespaces where that is permitted, and only `namespaces` where it is not. */
  readonly widen?: boolean;
  /** Only the object of this name, so that a Role can be limited to it. */
  readonly name?: string;
  /** Without this kind every answer would be wrong, so the first sync waits for it instead of skipping it. */
  readonly required?: boolean;
  /** It may be absent or forbidden, but while it fails the first sync waits. Other kinds are then left unread. */
  readonly awaited?: boolean;
  /** With `name`: that it is forbidden is no fault of the kind. Whoever asked for it reports that. */
  readonly dispensable?: boolean;
  /** A program's own Mapper reads it. */
  readonly custom?: boolean;
};

export type KindStatus = {
  /** As `kindId` gives it. */
  readonly kind: string;
  readonly state: 'syncing' | 'watching' | 'absent' | 'forbidden' | 'failing';
  readonly version?: string;
  readonly detail?: string;
};

/** Keeps an ObjectStore filled, from the API server or from a folder. */
export interface Source {
  /** Resolves when everything that can be read has been read once, or has been marked unread in the store. */
  readonly synced: Promise<void>;
  /** For how long the most backward watch of a required or awaited kind has made no progress. */
  staleMs(): number;
  kinds(): readonly KindStatus[];
  /** Whether the watch of the object of this name is refused. */
  isForbidden?(kind: ResourceKind, name: string): boolean;
}
