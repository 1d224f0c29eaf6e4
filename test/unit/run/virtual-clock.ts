import type { Clock } from '../../../src/kube/api.ts';

const START = Date.parse('2026-01-01T12:00:00Z');

/** A run that never ends fails its test here, long before jest's own timeout. */
const LIMIT = 30 * 60_000;

interface Timer {
  readonly at: number;
  readonly fire: () => void;
}

/** Time passes only while something sleeps, and then it jumps to the next timer. */
export class VirtualClock implements Clock {
  private time = 0;
  private timers: Timer[] = [];
  private sleepers = 0;
  private isScheduled = false;

  now() {
    return this.at(this.time);
  }

  elapsed() {
    return this.time;
  }

  at(reading: number) {
    return Math.floor(START + reading);
  }

  /** The server's time as Kubernetes writes it, in whole seconds. */
  timestamp(offset = 0) {
    return new Date(this.now() + offset).toISOString().replace(/\.\d+/, '');
  }

  /** Does something once that much time has passed. It does not make time pass. */
  after(milliseconds: number, fire: () => void): Timer {
    const timer = { at: this.time + Math.max(0, milliseconds), fire };
    this.timers = [...this.timers, timer].sort((a, b) => a.at - b.at);
    return timer;
  }

  async sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    if (this.time > LIMIT) throw new Error(`still running after ${LIMIT / 60_000} virtual minutes`);
    const { promise, resolve } = Promise.withResolvers<void>();
    const wake = () => {
      signal?.removeEventListener('abort', wake);
      this.timers = this.timers.filter((each) => each !== timer);
      this.sleepers--;
      resolve();
    };
    const timer = this.after(milliseconds, wake);
    signal?.addEventListener('abort', wake);
    this.sleepers++;
    this.schedule();
    await promise;
    signal?.throwIfAborted();
  }

  /** One timer for each turn of the event loop, so that all it sets off happens before time moves on. */
  private schedule() {
    if (this.isScheduled) return;
    this.isScheduled = true;
    setImmediate(() => {
      this.isScheduled = false;
      if (this.sleepers === 0) return;
      const { at, fire } = this.timers.shift()!;
      this.time = at;
      fire();
      this.schedule();
    });
  }
}
