import type { DryRunCheck } from '../admission/dry-runs.ts';
import type { Area, Context } from '../findings/context.ts';
import type { Notice, TargetResult } from '../findings/diagnosis.ts';
import type { CheckedFinding, Observation } from '../findings/finding.ts';
import type { Edges, Graph, GraphNode, Rule } from '../graph/graph.ts';
import type { Item, ResourceType } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import type { Write } from '../steps/step.ts';

export interface Status {
  readonly state: 'Current' | 'InProgress' | 'Failed' | 'Terminating' | 'NotFound';
  /** A few words to show beside the object in a tree. */
  readonly note: string;
}

type AboutTarget<T> = (
  read: Reader,
  context: Context,
  graph: Graph,
  findings: readonly CheckedFinding[],
  target: GraphNode | undefined,
) => T;

/** All that the engine knows about one kind of object. docs/architecture.md shows how to add one. */
export interface Analyzer {
  /**
   * `terminating` takes every object in the graph of a deletion, whatever its kind. `other` takes the live objects of
   * all kinds that have no analyzer.
   */
  readonly kinds: readonly ResourceType[] | 'terminating' | 'other';
  /** Judges by the object alone. The engine does not follow an edge to an object that is Current. */
  readonly status: (item: Item) => Status;
  readonly waitsFor?: (read: Reader, context: Context, node: GraphNode) => readonly Edges[];
  /** Each rule gets all of this analyzer's nodes in one graph. Causes are shown in the order of the rules. */
  readonly rules: readonly Rule[];
  /** If this finds something, no rule runs. */
  readonly precheck?: Rule;

  // The rest is for kinds that can be a target.
  /** One sentence on the state of a named object that is not stuck. Without it, the note of `status` is shown. */
  readonly describe?: (read: Reader, context: Context, item: Item) => string | undefined;
  /** The value of --only that selects `scan`. */
  readonly area?: Area;
  /** The objects that a scan of a namespace, or of the cluster, should analyze. */
  readonly scan?: (read: Reader, context: Context, namespace: string | undefined) => readonly Item[];
  /** Requests that others must be able to make. They are tried as dry runs together with our steps. */
  readonly dryRuns?: (read: Reader, context: Context, graph: Graph, writes: readonly Write[]) => DryRunCheck[];
  readonly notices?: (read: Reader, context: Context, graph: Graph) => readonly Notice[];
  /** What to say about a target that the rules do not explain. */
  readonly fallback?: AboutTarget<readonly Observation[]>;
  /** Describes a stuck target, and gives the steps that end its plan. Without it, the target is only explained. */
  readonly conclude?: AboutTarget<Omit<TargetResult, 'target' | 'findings'> & { readonly notices?: readonly Notice[] }>;
}
