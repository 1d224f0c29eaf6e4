import type { ResourceType } from '../k8s/resource.ts';
import { unique } from '../text/words.ts';
import { entriesFor, leavesOf, lookUp } from './catalogue.ts';
import type { CatalogueEntry } from './schema.ts';

/** The plugin's entry for a finalizer, with what the user's entries add. They never apply to Kubernetes' own finalizers. */
export function entryWith(
  userEntries: readonly CatalogueEntry[],
  finalizer: string,
  type: ResourceType,
): CatalogueEntry | undefined {
  const own = lookUp(finalizer, type);
  if (own?.owner.builtIn) return own;
  const [first, ...others] = [...(own ? [own] : []), ...entriesFor(userEntries, finalizer, type)];
  const entry = first && others.reduce(combined, first);
  // The general warning stays too.
  return own || !entry ? entry : { ...entry, leaves: sentences(entry.leaves, leavesOf(undefined)) };
}

const both = <T>(a: readonly T[] | undefined, b: readonly T[] | undefined): T[] | undefined =>
  (a ?? b) && unique([...(a ?? []), ...(b ?? [])]);

const sentences = (a: string | undefined, b: string | undefined): string | undefined =>
  unique([a, b].filter(Boolean)).join(' ') || undefined;

/** Every name, warning and risk of both entries is kept. */
function combined(a: CatalogueEntry, b: CatalogueEntry): CatalogueEntry {
  const [here, there] = [a.owner.runsOutside, b.owner.runsOutside];
  return {
    ...b,
    ...a,
    owner: {
      name: a.owner.workloads || !b.owner.workloads ? a.owner.name : b.owner.name,
      workloads: both(a.owner.workloads, b.owner.workloads),
      siblings: both(a.owner.siblings, b.owner.siblings),
      leases: both(a.owner.leases, b.owner.leases),
      writes: both(a.owner.writes, b.owner.writes),
      runsOutside: {
        always: here?.always || there?.always,
        onCloud: both(here?.onCloud, there?.onCloud),
        withWorkload: both(here?.withWorkload, there?.withWorkload),
        onServer: both(here?.onServer, there?.onServer),
      },
    },
    leaves: sentences(a.leaves, b.leaves),
    ifRunning: sentences(a.ifRunning, b.ifRunning),
    destroys: sentences(a.destroys, b.destroys),
    properFix: sentences(a.properFix, b.properFix),
    usedBy: both(a.usedBy, b.usedBy),
    needs: both(a.needs, b.needs),
    protectedBy: both(a.protectedBy, b.protectedBy),
  };
}
