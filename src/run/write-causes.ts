import type { Assessment } from '../findings/diagnosis.ts';
import { causeKey, type Cause, type CheckedFinding } from '../findings/finding.ts';
import { consentKey, openingWrites, type Proposal, type Write } from '../steps/step.ts';

/** For the journal: the cause whose finding has proposed a write. A write of no finding belongs to its target's first cause. */
export function causesByWrite({ results, causes }: Assessment): (write: Write) => Cause | undefined {
  const byKey = new Map(causes.map((cause) => [causeKey(cause), cause]));
  const causeFor = (finding: CheckedFinding | undefined): Cause | undefined =>
    finding && (byKey.get(causeKey(finding)) ?? causes.find(({ code }) => code === finding.code));
  const keyed = (steps: readonly Proposal[], finding: CheckedFinding | undefined): [string, Cause | undefined][] =>
    openingWrites(steps).map((write) => [consentKey(write), causeFor(finding)]);
  const byWrite = new Map(
    results.flatMap(({ findings, finalSteps }) => [
      ...keyed(finalSteps, findings[0]),
      ...findings.flatMap((finding) => keyed(finding.steps, finding)),
    ]),
  );
  return (write) => byWrite.get(consentKey(write));
}
