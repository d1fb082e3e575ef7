import { expect, vi } from 'vitest';

/** Generous, for a busy machine, yet within the time limit of a test: a wait that fails must get to say why. */
export const PATIENTLY = { timeout: 100_000, interval: 100 };

/** Reads until the matcher that follows passes. For what another process does. */
export const eventually = (read: () => unknown) => expect.poll(read, PATIENTLY);

/** Runs `check` until it no longer throws. It looks often, for states that last only a moment. */
export const soon = (check: () => unknown) => vi.waitFor(check, { ...PATIENTLY, interval: 10 });
