import { Cron } from 'croner';

const ALIASES: Readonly<Record<string, string>> = { '@midnight': '@daily' };
const UNITS: Readonly<Record<string, number>> = { h: 3_600_000, m: 60_000, s: 1000 };

/**
 * The next `most` times of a CronJob's schedule after a given time. It is empty for a schedule that cannot be read.
 * Without a time zone it assumes UTC, which is what kube-controller-manager normally uses.
 */
export function timesAfter(schedule: string, timeZone: string | undefined, after: number, most: number): number[] {
  const [, zone = timeZone ?? 'UTC', pattern = ''] = /^\s*(?:(?:CRON_)?TZ=(\S+)\s+)?(.*?)\s*$/s.exec(schedule) ?? [];
  if (pattern.startsWith('@every ')) {
    const interval = [...pattern.matchAll(/([\d.]+)([hms])/g)].reduce(
      (sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] ?? 0),
      0,
    );
    return Array.from({ length: interval > 0 ? most : 0 }, (_, index) => after + (index + 1) * interval);
  }
  try {
    // In Kubernetes, `?` means the same as `*`, and `5/10` means "from 5, every 10".
    const plain = (ALIASES[pattern] ?? pattern).replaceAll('?', '*');
    return new Cron(plain, { timezone: zone, sloppyRanges: true })
      .nextRuns(most, new Date(after))
      .map((time) => time.getTime());
  } catch {
    return [];
  }
}
