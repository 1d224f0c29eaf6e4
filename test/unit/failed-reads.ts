// The property "a failed read never adds a write". Every rule fixture is checked against it.
import { afterEach, expect } from '@jest/globals';
import { CommandError } from '../../src/k8s/failure.ts';
import { label } from '../../src/k8s/resource.ts';
import { keyOf } from '../../src/snapshot/query.ts';
import { openingWrites, writesIn } from '../../src/steps/step.ts';
import { digest, unique } from '../../src/text/words.ts';
import { dumpViolationsOf } from './dumps.ts';
import { runFixture, type Fixture } from './fixture.ts';

const SEED = '20261226';
const FORBIDDEN = { code: 403, message: 'forbidden: User "limited" cannot read this' };
const OUTAGES = [
  { code: 500, message: 'etcdserver: request timed out' },
  { code: 0, message: 'no answer within 35s' },
  { code: 429, message: 'too many requests' },
  { code: 404, message: 'HTTP 404: no route', foreign: true },
];
/** Larger fixtures repeat smaller ones, so a sample of their reads is enough. */
const OBJECTS_TIMES_FAULTS = 1500;

interface Fault {
  name: string;
  fail: (query: any) => object | undefined;
}

const seeded = (text: string) => parseInt(digest(SEED + text), 16);
const pluralOf = ({ path }: any) =>
  /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/[^/]+(?=\/))?\/([^/?]+)/.exec(path ?? '')?.[1];

/** Each read fails alone, as in an outage. Then each type is forbidden, as by RBAC: its lists, and all of its reads. */
function faultsFor(asked: any[]): Fault[] {
  const reads = asked.filter(({ ask }) => ask !== 'dry-run');
  const outages = unique(reads.map(keyOf)).map((key) => ({
    name: `${key} fails`,
    fail: (query: any) => (keyOf(query) === key ? OUTAGES[seeded(key) % OUTAGES.length] : undefined),
  }));
  const denials = unique(reads.flatMap((query) => pluralOf(query) ?? [])).flatMap((plural) => {
    const asks = unique(reads.filter((query) => pluralOf(query) === plural).map(({ ask }) => ask));
    return (asks.length > 1 ? [['list'], asks] : [asks]).map((verbs) => ({
      name: `${verbs} ${plural} is forbidden`,
      fail: (query: any) => (verbs.includes(query.ask) && pluralOf(query) === plural ? FORBIDDEN : undefined),
    }));
  });
  return [...outages, ...denials];
}

type Outcome = ReturnType<typeof runFixture>;
const keyOfWrite = ({ address, change }: any) => `${label(address)} ${JSON.stringify(change)}`;
const hasNotice = ({ notices }: Outcome, wanted: string) => notices.some(({ code }) => code === wanted);

function violations({ options = {}, selection }: any, whole: Outcome, partial: Outcome): string[] {
  const before = new Map(writesIn(whole.plan).map((write) => [keyOfWrite(write), write]));
  const writes = writesIn(partial.plan);
  const harmful = writes.filter(({ risk }) => risk !== 'safe');
  // The two flags by which a user overrules what cannot be checked. The plan must then say so.
  const isOverruled = ({ risk, consequence, change }: any) =>
    (options.force &&
      (options.cleanup !== 'run' || change.op === 'finalize') &&
      risk === 'forced' &&
      consequence.includes('Could not read')) ||
    (selection.includeForeign && hasNotice(partial, 'overruled'));
  const stepsOf = ({ findings }: any) => openingWrites(findings.flatMap(({ steps }: any) => steps));
  const retains = partial.results
    .filter((result) => stepsOf(result).some(({ risk }) => risk !== 'safe'))
    .flatMap(({ target }) => whole.results.filter((result) => result.target.uid === target.uid).flatMap(stepsOf))
    .filter(({ change }: any) => change.to === 'Retain')
    .map(keyOfWrite);
  // A scan that was limited to one namespace says nothing about the others.
  const isElsewhere =
    hasNotice(partial, 'one-namespace') &&
    whole.results.every(({ target }) => (target.namespace ?? target.name) !== selection.fallback);
  const isClear =
    partial.results.length === 0 &&
    !['kept', 'cannot-tell', 'not-checked'].some((code) => hasNotice(partial, code)) &&
    !isElsewhere;
  return [
    ...harmful
      .filter((write) => !before.has(keyOfWrite(write)) && !isOverruled(write))
      .map((write) => `adds ${keyOfWrite(write)}`),
    ...harmful
      .filter((write) => write.risk === 'lossy' && before.get(keyOfWrite(write))?.risk === 'forced')
      .map((write) => `no longer forces ${keyOfWrite(write)}`),
    ...retains.filter((key) => !writes.map(keyOfWrite).includes(key)).map((key) => `drops ${key}`),
    ...(harmful.length > 0 && hasNotice(whole, 'volumes-at-risk') && !hasNotice(partial, 'volumes-at-risk')
      ? ['drops the warning about volumes']
      : []),
    ...(whole.results.length > 0 && isClear ? ['says that nothing is stuck'] : []),
  ];
}

/** Fails each read of a fixture in turn, and returns the violations of the property. An error is a safe result. */
export function violationsOf(fixture: Fixture): string[] {
  const asked: any[] = [];
  const whole = runFixture({ ...fixture, world: { ...fixture.world, asked } });
  const most = Math.max(4, OBJECTS_TIMES_FAULTS / fixture.world.objects.length);
  const faults = faultsFor(asked).sort((a, b) => seeded(a.name) - seeded(b.name));
  // A stated limit: a user who may not read their own binding keeps it by name, but not the objects that own it.
  const isAccepted = (name: string) =>
    fixture.world.grant && /^(get,list|list,get) (cluster)?role(binding)?s is forbidden/.test(name);
  return faults
    .filter(({ name }) => !isAccepted(name))
    .slice(0, process.env.UNSTICK_TEST_ALL_FAULTS ? undefined : most)
    .flatMap(({ name, fail }) => {
      try {
        const partial = runFixture({ ...fixture, world: { ...fixture.world, asked: undefined, fail } });
        return violations(fixture, whole, partial).map((violation) => `${name}: ${violation}`);
      } catch (error) {
        if (error instanceof CommandError) return [];
        throw error;
      }
    });
}

const waiting: Fixture[] = [];
afterEach(async () => {
  for (const fixture of waiting.splice(0)) expect(await dumpViolationsOf(fixture)).toEqual([]);
});

/** The way for a rule test to run its fixture. It also checks the fixture against failed reads, and from dumps. */
export function diagnoseFixture(fixture: Fixture) {
  expect(violationsOf(fixture)).toEqual([]);
  waiting.push({ ...fixture, world: { ...fixture.world, objects: structuredClone(fixture.world.objects) } });
  return runFixture(fixture);
}
