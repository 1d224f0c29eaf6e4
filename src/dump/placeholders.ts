import { MASK } from '../snapshot/credentials.ts';

/** Replaces values. Equal values of one setting get the same number, so that two revisions can still be compared. */
export class Placeholders {
  private readonly bySetting = new Map<string, Map<string, number>>();

  of(setting: string, value: unknown): string {
    const numbers = this.bySetting.get(setting) ?? new Map<string, number>();
    this.bySetting.set(setting, numbers);
    const key = JSON.stringify(value);
    if (!numbers.has(key)) numbers.set(key, numbers.size + 1);
    return `${MASK} (${numbers.get(key) ?? 0})`;
  }
}
