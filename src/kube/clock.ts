/** The server's time, from the Date headers of its replies. The client's own clock may be hours off. */
export class ServerClock {
  private offset?: number;

  /** A Date header is rounded down and arrives late, so each is a lower bound and the highest is the best. */
  note(date: string | undefined, arrived: number): void {
    const offset = Date.parse(date ?? '') - arrived;
    if (!Number.isNaN(offset)) this.offset = Math.max(this.offset ?? -Infinity, offset);
  }

  /** The server's time at a reading of `performance.now()`. */
  at(reading: number): number {
    return Math.floor(reading + (this.offset ?? performance.timeOrigin));
  }

  now(): number {
    return this.at(performance.now());
  }
}
