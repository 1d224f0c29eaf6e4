/** Counts the work of parsing, before it is done. The memory of a parser grows with values and lines, not with bytes. */
export class ParseBudget {
  private readonly exceeded: () => Error;
  private left: number;

  constructor(most: number, exceeded: () => Error) {
    this.left = most;
    this.exceeded = exceeded;
  }

  spend(amount: number): void {
    if ((this.left -= amount) < 0) throw this.exceeded();
  }

  /** Spends one for each match of a pattern that has the flag `g`. */
  spendOn(text: string, pattern: RegExp): void {
    for (pattern.lastIndex = 0; pattern.test(text);) this.spend(1);
  }
}
