import { traitsOf } from '../findings/codes.ts';
import { causeKey, type ChainLink, type CheckedFinding, type Finding } from '../findings/finding.ts';
import { parentsIn, type Graph } from '../graph/graph.ts';
import { label, referenceTo, type Item } from '../k8s/resource.ts';
import { unique } from '../text/words.ts';

export interface Linked {
  readonly findings: readonly CheckedFinding[];
  readonly deeper: readonly CheckedFinding[];
}

const keyOfLink = ({ object }: ChainLink): string => label(object);

/** Joins the parts of a chain. Each object appears once, with the status from the last part that has one. */
function joined(...parts: (readonly ChainLink[])[]): ChainLink[] {
  const links = new Map<string, ChainLink>();
  for (const each of parts.flat())
    links.set(keyOfLink(each), { ...each, note: each.note ?? links.get(keyOfLink(each))?.note });
  return [...links.values()];
}

/** Gives each finding its chain: the target, the objects in between, the first affected object, and the subject. */
export function withChains(
  graph: Graph,
  findings: readonly CheckedFinding[],
  noteOf: (item: Item) => string | undefined,
): CheckedFinding[] {
  if (findings.length === 0) return [];
  const parents = parentsIn(graph);
  const items = new Map(graph.nodes.map(({ item }) => [item.metadata.uid, item]));
  return findings.map((finding) => {
    const path = new Set<Item>();
    const first = items.get(finding.affected[0]?.metadata.uid ?? '');
    for (let item = first; item && !path.has(item); item = parents.get(item.metadata.uid)) path.add(item);
    const links = [...path].reverse().map((item) => ({ object: referenceTo(item), note: noteOf(item) }));
    const target = graph.of === 'live' ? [] : [{ object: referenceTo(graph.target) }];
    const isMissing = traitsOf(finding).isAboutAbsence && !finding.subject.uid;
    const chain = joined(target, links, finding.via ?? [], [
      { object: finding.subject, note: isMissing ? 'not found' : undefined },
    ]);
    // A chain ends at the subject, also when that is the workload above the affected pod.
    const end = chain.findIndex((each) => keyOfLink(each) === label(finding.subject));
    return { ...finding, chain: chain.slice(0, end + 1) };
  });
}

/** For a finding on an object that this run may not change. */
export const withoutSteps = (finding: CheckedFinding): CheckedFinding => ({
  ...finding,
  state: finding.state === 'fixable' ? 'blocked' : finding.state,
  steps: [],
  forcedSteps: undefined,
});

function symptomOf(finding: CheckedFinding, root: CheckedFinding, roots: readonly CheckedFinding[]): CheckedFinding {
  const groupKey = (!finding.withoutRoot && finding.groupKey) || root.groupKey;
  const chain = joined(finding.chain, root.chain);
  // What was found can be a symptom itself, and only its root has the evidence.
  const deepest = finding.withoutRoot
    ? unique(roots.flatMap((each): readonly Finding[] => each.roots ?? [each]))
    : roots;
  return { ...finding, code: root.code, subject: root.subject, groupKey, roots: deepest, chain };
}

/** A symptom becomes part of the cause that was found below it. Any other finding stays, and that cause is added. */
export function link(findings: readonly CheckedFinding[], below: readonly CheckedFinding[]): Linked {
  const byStart = Map.groupBy(below, ({ chain: [first] }) => first && keyOfLink(first));
  const deeper = new Map<CheckedFinding, CheckedFinding>();
  const linked = findings.flatMap((finding) => {
    const roots = (finding.because ?? []).flatMap((item) => byStart.get(label(item)) ?? []);
    if (roots.length > 0 && finding.isSymptom) {
      const groups = finding.withoutRoot ? [...Map.groupBy(roots, causeKey).values()] : [roots];
      return groups.flatMap((same) => (same[0] ? symptomOf(finding, same[0], same) : []));
    }
    for (const each of roots)
      if ((each.state !== 'waiting' || traitsOf(finding).waitsForPods) && !deeper.has(each))
        deeper.set(each, { ...withoutSteps(each), chain: joined(finding.chain, each.chain) });
    return finding;
  });
  return { findings: linked, deeper: [...deeper.values()] };
}
