import type { Failure } from './failure.ts';
import type { Address } from './resource.ts';
import { objectPath } from './resource.ts';

/** The flags that shape a plan. A saved plan carries them. */
export interface PlanOptions {
  readonly force: boolean;
  readonly finalize: boolean;
  readonly keepVolumes: boolean;
  readonly cleanup?: 'run' | 'skip';
  /** Milliseconds. */
  readonly stuckAfter: number;
}

/** An object that a manifest names. */
export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  /** Its file and line. */
  readonly source: string;
  readonly keep?: boolean;
  /** Of a ConfigMap or Secret, to tell its generations from another overlay's. */
  readonly labels?: Readonly<Record<string, string>>;
}

export interface ManifestSelection {
  readonly of: 'manifests';
  readonly manifests: readonly Manifest[];
  readonly title: string;
  /** The command that reads the same input again. */
  readonly words: readonly string[];
  readonly namespace: string;
  readonly isNamespaceGiven: boolean;
  readonly includeForeign: boolean;
}

export interface PodSelection {
  readonly of: 'pods';
  /** Absent for every namespace. */
  readonly namespace?: string;
  readonly names: readonly string[];
  readonly selector?: string;
}

/** What the user pointed at. */
export type Selection =
  | PodSelection
  | ManifestSelection
  | { readonly of: 'namespaces'; readonly names: readonly string[] }
  | { readonly of: 'all-namespaces' }
  | {
      readonly of: 'objects';
      readonly namespace: string;
      readonly objects: readonly { readonly type: string; readonly name: string }[];
    }
  | { readonly of: 'orphans'; readonly names: readonly string[] }
  | { readonly of: 'cluster'; readonly namespace?: string; readonly fallback: string };

export interface Progress {
  readonly fingerprint: string;
  /** Server time of the last change or write. */
  readonly at: number;
  /** Server time of the last change that no write of ours explains. */
  readonly movedAt?: number;
}

/** Everything besides the snapshot that rules may depend on. */
export interface Context {
  readonly options: PlanOptions;
  /** Whether steps will only be shown, and in how much detail. */
  readonly mode: 'scan' | 'diff' | 'fix';
  readonly contextName: string;
  /** The flags that make a suggested command reach the same cluster as the same user. */
  readonly connectionFlags: readonly string[];
  /** The command to suggest for another try, where a target's own name would not do. */
  readonly words?: readonly string[];
  /** All that the command names, each traced by itself. One without a name is a whole namespace. */
  readonly targets?: readonly { readonly namespace?: string; readonly name?: string }[];
  /** By target, what earlier looks in this run saw. */
  readonly progress: Readonly<Record<string, Progress>>;
  /** By method and path, refusals met behind a bypass, which a dry run without it cannot reach. */
  readonly refusals: Readonly<Record<string, readonly Failure[]>>;
  /** By method and path, denials of real writes. Some webhooks allow every dry run. */
  readonly denials?: Readonly<Record<string, Failure>>;
  /** With a saved plan, the consent keys of its steps. Nothing else may be planned. */
  readonly allowed?: ReadonlySet<string>;
}

export const targetKey = (target: Address): string => objectPath(target);
