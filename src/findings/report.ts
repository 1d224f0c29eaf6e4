import type { Request } from '../k8s/request.ts';
import type { Reference } from '../k8s/resource.ts';
import type { Unseen } from '../snapshot/query.ts';
import type { Risk } from '../steps/step.ts';
import type { CauseCode } from './codes.ts';
import type { Area, PlanOptions, Selection } from './context.ts';
import type { Fix, Verdict } from './finding.ts';

export const REPORT_FORMAT = 1;

export type Outcome = 'clear' | 'fixed' | 'stuck';

export type StepStatus = 'planned' | 'done' | 'skipped' | 'failed';

export interface Cluster {
  readonly context: string;
  readonly server: string;
  /** The UID of kube-system, which identifies the cluster better than its address. Absent if it cannot be read. */
  readonly id?: string;
}

/** Undefined if the address matches and the id cannot be read. A tunnel can use one address for many clusters. */
export function sameCluster(recorded: Cluster, here: Cluster): boolean | undefined {
  if (recorded.id && here.id) return recorded.id === here.id;
  if (recorded.server !== here.server) return false;
  return recorded.id ? undefined : true;
}

export type Layout = 'unstick' | 'kubectl-get' | 'cluster-info' | 'support-bundle' | 'must-gather';

/**
 * How the time of a dump is known. `recorded`: the dump says it. `leases`: it is the last renewal of a Lease, which is
 * at most seconds early. `objects`: it is the newest timestamp in the objects, so the real time may be much later.
 */
export type TimeSource = 'recorded' | 'leases' | 'objects';

/** The dump that a report was made from. */
export interface DumpOrigin {
  readonly file: string;
  readonly layouts: readonly Layout[];
  readonly timeSource: TimeSource;
}

export interface ReportedCause {
  readonly code: CauseCode;
  readonly summary: string;
  readonly status: 'fixable' | 'waiting' | 'blocked' | 'resolved';
  readonly subject: Reference;
  readonly since?: string;
  readonly verdict?: Verdict;
  readonly finalizers?: readonly string[];
  readonly evidence: readonly string[];
  readonly logs?: readonly string[];
  readonly affected: readonly Reference[];
  readonly chain: readonly Reference[];
  readonly advice: readonly string[];
  readonly fixes?: readonly (Pick<Fix, 'action' | 'summary' | 'risk' | 'command'> & { readonly target: Reference })[];
}

export interface ReportedStep {
  readonly summary: string;
  readonly risk: Risk;
  readonly target: Reference;
  readonly status: StepStatus;
  readonly consequence?: string;
  readonly request?: Request;
  readonly dryRun?: 'server' | 'client';
  readonly strands?: readonly Reference[];
  readonly impact?: Readonly<Record<'deletes' | 'volumes' | 'withoutController', readonly Reference[]>>;
  readonly detail?: string;
}

export interface Report {
  readonly formatVersion: typeof REPORT_FORMAT;
  readonly generatedAt?: string;
  readonly cluster: Cluster;
  readonly dump?: DumpOrigin;
  /** `unknown` is only for a cluster of a fleet that has failed. */
  readonly outcome: Outcome | 'unknown';
  /** For a scan: the areas that it covered. */
  readonly checked?: readonly Area[];
  readonly causes: readonly ReportedCause[];
  readonly steps: readonly ReportedStep[];
  readonly unseen: readonly Unseen[];
  readonly notices: readonly {
    code: string;
    summary: string;
    affected: readonly Reference[];
    details?: readonly string[];
    advice: readonly string[];
  }[];
  /** The command's targets and flags. With them, `apply` checks the plan against the cluster again. */
  readonly invocation?: { readonly selection: Selection; readonly options: PlanOptions };
  /** The journal's name for this run, if it wrote anything. */
  readonly run?: string;
  readonly error?: string;
}
