import type { Context } from '../findings/context.ts';
import type { Assessment, Diagnosis, TargetResult } from '../findings/diagnosis.ts';
import {
  causeKey,
  type Advice,
  type Cause,
  type CauseState,
  type CheckedFinding,
  type Explanation,
  type Finding,
} from '../findings/finding.ts';
import { label, uniqueItems } from '../k8s/resource.ts';
import { withImpact } from '../plan/impact.ts';
import { makePlan } from '../plan/plan.ts';
import type { Reader } from '../snapshot/reader.ts';
import { count, unique, uniqueBy } from '../text/words.ts';

const MOST_EVIDENCE = 8;
const MOST_ADVICE = 6;
const MOST_LOG_LINES = 3;
const WORST_FIRST: readonly CauseState[] = ['blocked', 'fixable', 'waiting'];

/** Merges the findings that have the same code and the same group key. */
export function mergeFindings(findings: readonly CheckedFinding[]): CheckedFinding[] {
  return [...Map.groupBy(findings, causeKey).values()].flatMap((same) => {
    const [first] = same;
    if (!first || same.length === 1) return same;
    // A line that several findings share is their conclusion, so it stays at its last position.
    const evidence = unique(same.flatMap((each) => each.evidence).reverse());
    const finalizers = unique(same.flatMap((each) => each.finalizers ?? []));
    return {
      ...first,
      evidence: evidence.reverse().slice(-MOST_EVIDENCE),
      affected: uniqueItems(same.flatMap(({ affected }) => affected)),
      advice: distinct(same.flatMap(({ advice }) => advice)),
      state: WORST_FIRST.find((state) => same.some((each) => each.state === state)) ?? first.state,
      steps: same.flatMap(({ steps }) => steps),
      unseen: unique(same.flatMap(({ unseen }) => unseen)),
      parts: same.flatMap(({ parts }) => parts),
      roots: unique(same.flatMap(({ roots }) => roots ?? [])),
      finalizers: finalizers.length > 0 ? finalizers : undefined,
      fixes: same.flatMap(({ fixes = [] }) => fixes),
      since: earliest(same),
      prevention: same.find(({ prevention }) => prevention)?.prevention,
    };
  });
}

function earliest(findings: readonly Finding[]): number | undefined {
  const since = findings.reduce((time, each) => Math.min(time, each.since || Infinity), Infinity);
  return since === Infinity ? undefined : since;
}

const distinct = (advice: readonly Advice[]): Advice[] => uniqueBy(advice, ({ text, command }) => command ?? text);

/** A symptom joins a larger group with the same root. So running and Terminating pods on one lost node are one cause. */
function joinByRoot(findings: readonly CheckedFinding[]): CheckedFinding[] {
  const keysOf = ({ code, roots, parts }: CheckedFinding): string[] =>
    (roots?.length ? roots : parts).map(({ subject }) => `${code} ${label(subject)}`);
  const groups = new Map(
    findings.filter(({ explain }) => explain).flatMap((each) => keysOf(each).map((key) => [key, each.groupKey])),
  );
  return findings.map((each) =>
    each.isSymptom && !each.explain ? { ...each, groupKey: groups.get(keysOf(each)[0] ?? '') ?? each.groupKey } : each,
  );
}

function explanationOf(read: Reader, group: readonly Finding[]): Explanation | undefined {
  const explaining = group.find(({ explain }) => explain);
  return read.explain((detail) => explaining?.explain?.(detail, group));
}

function causeOf(read: Reader, finding: CheckedFinding): Cause {
  const { code, groupKey, affected, state, verdict, finalizers, choices, chain, since, isLive } = finding;
  // An object that a scan found by itself is explained together with the objects that the symptoms led to.
  const isRoot = (part: Finding): boolean => Boolean(finding.roots?.length && !part.isSymptom && part.explain);
  const roots = [...(finding.roots ?? []), ...finding.parts.filter(isRoot)];
  // Two targets can lead to the same pod.
  const parts = uniqueBy(
    finding.parts.filter((part) => !isRoot(part)),
    (part) => (part.isSymptom && part.explain && part.affected[0]?.metadata.uid) || part,
  );
  const fixes = uniqueBy(
    [finding, ...roots].flatMap((each) => each.fixes ?? []),
    ({ command }) => command,
  );
  const [root, own] = read.all(
    () => explanationOf(read, roots),
    () => explanationOf(read, parts),
  );
  const all = [root, own, finding].flatMap((each) => each ?? []);
  const subject = own?.subject ?? finding.subject;
  const advice = distinct([...(root?.advice ?? []), ...(own?.advice ?? [])]);
  const [shown, cut] = [finding.advice.slice(0, MOST_ADVICE), finding.advice.length - MOST_ADVICE];
  const text = `${count(cut, 'more suggestion is', 'more suggestions are')} left out. To see those for one object, name it in the command.`;
  return {
    code,
    groupKey,
    subject,
    affected,
    state,
    verdict,
    finalizers,
    choices,
    since,
    isLive,
    fixes: fixes.length > 0 ? fixes : undefined,
    spread: own?.spread,
    summary: all.find(({ summary }) => summary)?.summary ?? '',
    evidence: unique(all.flatMap(({ evidence }) => evidence ?? [])),
    logs: own?.logs ?? root?.logs ?? unique(parts.flatMap(({ logs }) => logs ?? [])).slice(0, MOST_LOG_LINES),
    advice: [...distinct([...advice, ...shown]), ...(cut > 0 ? [{ text }] : [])],
    prevention: all.find(({ prevention }) => prevention)?.prevention,
    chain: subject === finding.subject ? chain : [...chain.slice(0, -1), { object: subject }],
  };
}

/** Groups the findings of all targets into causes, and explains each once. Deeper causes come last. */
export function causesOf(read: Reader, results: readonly TargetResult[]): Cause[] {
  const direct = mergeFindings(joinByRoot(results.flatMap(({ findings }) => findings)));
  const deeper = new Map(
    mergeFindings(results.flatMap(({ deeper = [] }) => deeper)).map((each) => [causeKey(each), each]),
  );
  const known = new Set(direct.map(causeKey));
  const [causes, added] = read.all(
    // If another cause leads to this one, that longer chain shows best why it matters.
    () =>
      read.each(direct, (each) => causeOf(read, { ...each, chain: deeper.get(causeKey(each))?.chain ?? each.chain })),
    () =>
      read.flatMap([...deeper], ([key, each]) => (known.has(key) ? [] : [{ ...causeOf(read, each), isDeeper: true }])),
  );
  // Deletions come first, then pods, then other live objects. Among pods, the cause that blocks most comes first.
  const turnOf = ({ spread, isLive }: Cause): number => (spread ? 1 : isLive ? 2 : 0);
  const byImpact = (a: Cause, b: Cause): number =>
    a.spread && b.spread
      ? b.spread.weight - a.spread.weight || b.spread.size - a.spread.size || (causeKey(a) < causeKey(b) ? -1 : 1)
      : turnOf(a) - turnOf(b);
  return [...causes.sort(byImpact), ...added];
}

export function assess(read: Reader, context: Context, diagnosis: Diagnosis): Assessment {
  const { mode, options } = context;
  const [causes, plan] = read.all(
    () => causesOf(read, diagnosis.results),
    () =>
      mode === 'scan'
        ? []
        : withImpact(read, context, diagnosis.results, makePlan(diagnosis.results, options, read.now)),
  );
  return { ...diagnosis, causes, unseen: read.unseen, plan };
}
