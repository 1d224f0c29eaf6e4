// Two properties that every rule fixture is checked against: our own dump gives the same causes as the cluster, and an
// incomplete dump of another tool never says that something is missing, or that nothing is stuck.
import { Assembly } from '../../src/dump/assembly.ts';
import { parseDump, serializeDump } from '../../src/dump/format.ts';
import { redact } from '../../src/dump/redact.ts';
import { answererOf } from '../../src/dump/source.ts';
import { BUILT_IN_TYPES } from '../../src/dump/types.ts';
import { CommandError } from '../../src/k8s/failure.ts';
import { label } from '../../src/k8s/resource.ts';
import { collect } from '../../src/run/collect.ts';
import { maskAt } from '../../src/snapshot/masking.ts';
import { trimListed } from '../../src/snapshot/trim.ts';
import { unique, uniqueBy } from '../../src/text/words.ts';
import { runFixture, type Fixture } from './fixture.ts';
import { answererFor, context, NOW, stored, type World } from './snapshot.ts';

/** Answers as a real cluster does: it serves every built-in type, and its objects arrive trimmed and masked. */
function likeLive(world: World) {
  const answer = answererFor({ ...world, refusals: {} });
  return (query: any) => {
    const known = answer(query);
    if (!known.ok) return known;
    if (query.ask === 'list')
      return { ...known, value: known.value.map((each: any) => maskAt(query.path, trimListed(each))) };
    if (query.ask === 'get') return { ...known, value: maskAt(query.path, known.value) };
    if (query.ask !== 'discovery') return known;
    const types = uniqueBy(
      [...BUILT_IN_TYPES, ...known.value.types],
      (type: any) => `${type.group} ${type.version} ${type.kind}`,
    );
    return { ...known, value: { ...known.value, types } };
  };
}

/** The text of the file that `dump --logs` would write. */
export async function dumpOf(
  world: World,
  { namespace = undefined as string | undefined, withLogs = true, fallback = 'default' } = {},
) {
  const answer = likeLive(world);
  const source = { now: () => world.now ?? NOW, answer: async (query: any) => answer(query) };
  const settings = {
    namespace,
    fallback,
    context: context({}, { skipsLogs: !withLogs }),
    userEntries: world.userEntries,
  };
  const cluster = { context: 'sandbox', server: 'https://127.0.0.1:6443' };
  return [
    ...serializeDump(redact({ ...(await collect(source, settings)), cluster }, world.userEntries ?? [], withLogs), []),
  ].join('');
}

export const answersFrom = (text: string) => answererOf(parseDump(JSON.parse(text), 'dump.json'));

/** The first diagnosis of a fixture, as `diff` or `scan` makes it. Undefined if it ends with an error. */
function diagnose({ world, selection, options, context: given }: Fixture, answer: World['answer'], now = world.now) {
  const mode = (given as any)?.mode === 'scan' ? 'scan' : 'diff';
  try {
    return runFixture({ world: { ...world, asked: undefined, answer, now }, selection, options, context: { mode } });
  } catch (error) {
    if (error instanceof CommandError) return undefined;
    throw error;
  }
}

type Outcome = ReturnType<typeof diagnose>;
const causesIn = (outcome: Outcome) =>
  outcome?.causes.map(({ code, subject }) => `${code} ${label(subject)}`).sort() ?? ['an error'];

async function ownDumpViolations(fixture: Fixture, live: Outcome): Promise<string[]> {
  const { world, selection } = fixture;
  // A failure that a test injects into single reads is no state of the cluster.
  if (world.fail || world.grant) return [];
  const text = await dumpOf(world, { fallback: selection.fallback ?? selection.namespace }).catch((error) => {
    if (!(error instanceof CommandError)) throw error;
  });
  const [wanted, found] = [causesIn(live), causesIn(text ? diagnose(fixture, answersFrom(text)) : undefined)];
  return wanted.join() === found.join() ? [] : [`its dump gives [${found.join('; ')}] and not [${wanted.join('; ')}]`];
}

/** `kubectl get` of each type in turn. The objects of `sampled` are saved one by one, and only `kept` of them. */
function partialDump(objects: any[], sampled: string, kept: number, now: number) {
  const assembly = new Assembly();
  assembly.startedAt = now;
  for (const [kind, items] of Map.groupBy(objects, (each) => each.kind)) {
    const values = kind === sampled ? items.slice(0, kept) : [{ apiVersion: 'v1', kind: 'List', items }];
    assembly.addFile(
      'dump.yaml',
      values.map((value) => ({ value })),
      { holds: 'objects' },
    );
  }
  if (assembly.warnings[0]) throw new Error(assembly.warnings[0].text);
  return { ...assembly.finish(), takenAt: now };
}

function partialDumpViolations(fixture: Fixture, live: Outcome): string[] {
  const { world } = fixture;
  if (!live || world.fail || world.failing || world.objects.length > 200) return [];
  const objects = JSON.parse(JSON.stringify(world.objects.map(stored)));
  const codes = new Set(live.causes.map(({ code }) => code));
  return unique<string>(objects.map(({ kind }: any) => kind)).flatMap((kind) =>
    [0, 1].flatMap((kept) => {
      const found = diagnose(fixture, answererOf(partialDump(objects, kind, kept, world.now ?? NOW)));
      if (!found) return [];
      const isClear = found.results.length === 0 && !found.notices.some(({ code }) => /kept|cannot-tell/.test(code));
      const absences = found.causes.filter(
        ({ code, summary }) =>
          !codes.has(code) &&
          (/(?<!^pods-)missing|gone|no-pods|orphan/.test(code) || summary.includes('does not exist')) &&
          !summary.includes('dump'),
      );
      return [
        ...absences.map(({ summary }) => `it says: ${summary}`),
        ...(isClear && live.results.length > 0 ? ['it says that nothing is stuck'] : []),
      ].map((each) => `with ${kept} of the kind ${kind}, ${each}`);
    }),
  );
}

export async function dumpViolationsOf(fixture: Fixture): Promise<string[]> {
  const live = diagnose(fixture, likeLive(fixture.world));
  return [...(await ownDumpViolations(fixture, live)), ...partialDumpViolations(fixture, live)];
}
