import { collectionKey, type Address } from '../k8s/resource.ts';
import { count } from '../text/words.ts';
import { traitsOf } from './codes.ts';
import { rerun } from './commands.ts';
import type { Context } from './context.ts';
import type { Assessment } from './diagnosis.ts';
import { causeKey, type Advice, type Cause } from './finding.ts';

const MOST_COMMANDS = 5;
const MOST_NAMES = 25;

/** A few commands that together name all of the targets. If there are too many, it says how many are left out. */
function commandsFor(context: Context, text: string, targets: readonly Address[]): Advice[] {
  const alike = Map.groupBy(targets, (target) => `${collectionKey(target)} ${String(target.uid === undefined)}`);
  const batches = [...alike.values()].flatMap((some) => [
    ...Map.groupBy(some, (_, index) => Math.floor(index / MOST_NAMES)).values(),
  ]);
  const left = batches.slice(MOST_COMMANDS).flat().length;
  const rest = `The commands for ${count(left, 'more object')} are left out. Scan again after these, or list all of them with -o json.`;
  return [
    ...batches.slice(0, MOST_COMMANDS).map((batch) => ({ text, command: rerun(context, batch) })),
    ...(left > 0 ? [{ text: rest }] : []),
  ];
}

/** A scan changes nothing, so it gives the command that fixes each cause of a stuck deletion. */
export function withCommands(context: Context, { results, causes }: Assessment): Cause[] {
  const open = results.flatMap(({ target, findings }) =>
    findings
      .filter((each) => each.state !== 'blocked' && !traitsOf(each).isTemporaryChange)
      .map((finding) => ({ target, finding })),
  );
  const byCause = Map.groupBy(open, ({ finding }) => causeKey(finding));
  return causes.map((cause) => {
    const found = cause.spread || cause.isLive ? [] : (byCause.get(causeKey(cause)) ?? []);
    const commands = [...Map.groupBy(found, ({ finding }) => finding.state)].flatMap(([state, some]) => {
      const targets = some.map(({ target }) => target);
      return commandsFor(context, state === 'fixable' ? 'To fix it' : 'To wait for it', targets);
    });
    return { ...cause, advice: [...commands, ...cause.advice] };
  });
}
