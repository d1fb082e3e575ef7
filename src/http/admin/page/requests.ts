import type { ErrorBody } from '../api.ts';
import { fetchFromOne } from './replica.ts';

const TIMEOUT_MS = 8000;

/** The controller answered, and said no. Any other failure means that the connection is lost. */
export class RefusedError extends Error {
  readonly suggestions: readonly string[];

  constructor(error: ErrorBody) {
    super(error.message);
    this.suggestions = error.suggestions ?? [];
  }
}

/** Only a replica that is starting answered. */
export class StartingError extends Error {}

export async function get<Body>(path: string, query: Record<string, string> = {}): Promise<Body> {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== ''));
  const response = await fetchFromOne(`api/v1/${path}?${given}`, AbortSignal.timeout(TIMEOUT_MS));
  const body = await response.json();
  // `cluster` answers while its replica starts, but with counts that are a part of the truth.
  const starting = response.ok ? path === 'cluster' && body.phase !== 'ready' : body.reason === 'NotReady';
  if (starting) throw new StartingError(body.phase ?? 'syncing');
  if (response.ok) return body;
  throw response.status < 500 && body.kind === 'Status' ? new RefusedError(body) : new Error(`HTTP ${response.status}`);
}

export async function orRefusal<Body>(request: Promise<Body>): Promise<Body | RefusedError> {
  return request.catch((error) => (error instanceof RefusedError ? error : Promise.reject(error)));
}
