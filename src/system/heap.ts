// Left alone on a machine with room, V8 grows the old generation to four times what is live, and the young to 48 MB.
import { setFlagsFromString } from 'node:v8';

/** For the first sync, whose short-lived pages would set the peak. Starting a thread undoes it in part. */
export function keepHeapSmall(): void {
  // Less would interrupt a change to every host with full collections. More would take 10,000 routes past 350 MB.
  setFlagsFromString('--heap-growing-percent=30');
  setFlagsFromString('--semi-space-growth-factor=1');
  // Sharing so small a job costs more than it saves, and on a busy node leaves this thread waiting for the others.
  setFlagsFromString('--no-parallel-scavenge');
}

/** V8 shrinks the young generation of an idle process. Unable to grow back, it would slow a burst of changes. */
export function letYoungHeapGrow(): void {
  setFlagsFromString('--semi-space-growth-factor=2');
}
