import { setTimeout } from 'node:timers/promises';
import type { Clock } from './api.ts';

/** The server's time, from the Date headers of its replies. The client's own clock may be hours off. */
export class ServerClock implements Clock {
  private offset?: number;

  /** A Date header is rounded down and arrives late, so each header is a lower bound. Keep the highest bound. */
  note(date: string | undefined, arrived: number): void {
    const offset = Date.parse(date ?? '') - arrived;
    if (!Number.isNaN(offset)) this.offset = Math.max(this.offset ?? -Infinity, offset);
  }

  at(reading: number): number {
    return Math.floor(reading + (this.offset ?? performance.timeOrigin));
  }

  now(): number {
    return this.at(this.elapsed());
  }

  elapsed(): number {
    return performance.now();
  }

  sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
    return setTimeout(milliseconds, undefined, { signal });
  }
}

/** Node runs a timer at once if it is longer than this. */
export const MAX_TIMER = 2 ** 31 - 1;
