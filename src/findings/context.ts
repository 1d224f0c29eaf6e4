import type { Failure } from '../k8s/failure.ts';
import { objectPath, type Address } from '../k8s/resource.ts';
import type { Timings } from './timings.ts';

/** The values of --fix, each with the kinds that it can change. */
export const FIX_KINDS = {
  rollback: ['Deployment', 'StatefulSet', 'DaemonSet'],
  resume: ['Deployment', 'Job', 'CronJob'],
  recreate: ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ReplicationController'],
  'delete-job': ['CronJob'],
  rebind: ['PersistentVolumeClaim', 'PersistentVolume'],
  remove: ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration', 'APIService'],
  unlock: ['Release'],
  drain: ['Node'],
};

export type FixAction = keyof typeof FIX_KINDS;

export const FIX_ACTIONS = Object.keys(FIX_KINDS) as FixAction[];

/** The values of --only, each with the words by which an all-clear says what was checked. */
export const AREAS = {
  deletions: 'deletions',
  pods: 'pods',
  workloads: 'rollouts, Jobs, CronJobs, autoscalers',
  storage: 'storage',
  network: 'Services, Ingresses',
  nodes: 'nodes, drains',
  admission: 'webhooks, APIServices',
  helm: 'Helm releases',
  custom: 'custom resources',
};

export type Area = keyof typeof AREAS;

export const ALL_AREAS = Object.keys(AREAS) as Area[];

/** The flags that affect a plan. A saved plan stores them. */
export interface PlanOptions {
  readonly force: boolean;
  readonly finalize: boolean;
  readonly keepVolumes: boolean;
  readonly cleanup?: 'run' | 'skip';
  readonly fix?: FixAction;
  /** Milliseconds. */
  readonly stuckAfter: number;
  /** The value of --stuck-after, if the user gave one. Without it, a Helm operation gets much more time than the default. */
  readonly helmIdleAfter?: number;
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
  /** Only for a ConfigMap or Secret. They show whether an older generated copy came from the same overlay. */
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
  /** The manifests come from a Helm release. */
  readonly isRelease?: boolean;
}

/** The objects of `delete TYPE NAME`. */
export interface LiveSelection extends Pick<ManifestSelection, 'title' | 'words' | 'namespace' | 'includeForeign'> {
  readonly of: 'live-objects';
  readonly objects: readonly { readonly type: string; readonly name: string }[];
}

export type TeardownSelection = ManifestSelection | LiveSelection;

/** `helm RELEASE...`. Without names, it is a scan of releases. */
export interface ReleaseSelection {
  readonly of: 'releases';
  readonly names: readonly string[];
  readonly namespace: string;
  /** Only without names. `if-allowed` falls back to `namespace`. */
  readonly everywhere?: 'always' | 'if-allowed';
  /** The value of HELM_DRIVER. It chooses between a Secret and a ConfigMap release of the same name. */
  readonly driver?: string;
}

/** `delete helm RELEASE`. */
export interface ReleaseTeardownSelection
  extends Pick<ReleaseSelection, 'namespace' | 'driver'>, Pick<ManifestSelection, 'words' | 'includeForeign'> {
  readonly of: 'release-teardown';
  readonly name: string;
}

export interface PodSelection {
  readonly of: 'pods';
  /** Absent for every namespace. */
  readonly namespace?: string;
  readonly names: readonly string[];
  readonly selector?: string;
}

export interface ScanSelection {
  readonly of: 'cluster';
  readonly namespace?: string;
  /** The context's namespace, for a user who may not list the whole cluster. */
  readonly fallback: string;
  readonly only?: readonly Area[];
  /** For a scan of some types: their names as the user wrote them, and the value of -l. */
  readonly types?: readonly string[];
  readonly selector?: string;
}

/** What the user asked for on the command line. */
export type Selection =
  | PodSelection
  | TeardownSelection
  | ReleaseSelection
  | ReleaseTeardownSelection
  | { readonly of: 'namespaces'; readonly names: readonly string[] }
  | { readonly of: 'all-namespaces' }
  | {
      readonly of: 'objects';
      readonly namespace: string;
      readonly objects: readonly { readonly type: string; readonly name: string }[];
    }
  | { readonly of: 'orphans'; readonly names: readonly string[] }
  | ScanSelection;

export interface Progress {
  readonly fingerprint: string;
  /** Server time of the last change or write. */
  readonly at: number;
  /** Server time of the last change that was not caused by our own writes. */
  readonly movedAt?: number;
}

/** Everything besides the snapshot that rules may depend on. */
export interface Context {
  readonly options: PlanOptions;
  /** Whether steps will only be shown, and in how much detail. */
  readonly mode: 'scan' | 'diff' | 'fix';
  /** Absent for a dump. */
  readonly contextName?: string;
  readonly timings: Timings;
  /** The flags that make a suggested command reach the same cluster as the same user. */
  readonly connectionFlags: readonly string[];
  /** The --catalogue flags of this run, which a suggested command of the plugin repeats. */
  readonly catalogueFlags?: readonly string[];
  /** Set by --logs=false. */
  readonly skipsLogs?: boolean;
  /** For a teardown: the arguments of its command, to suggest for another run. */
  readonly words?: readonly string[];
  readonly isTeardown?: boolean;
  /** For `pods`: the pods that the user chose. */
  readonly pods?: PodSelection;
  /** For a scan: the areas that it covers. It is empty in a scan of some types. */
  readonly areas?: readonly Area[];
  /** For the scan of one namespace: that namespace. */
  readonly scanned?: string;
  /** The UID of the live object that the user named. */
  readonly named?: string;
  /** The objects are analyzed only because another finding names them in `because`. */
  readonly isDeeper?: boolean;
  /** The consent keys of the writes that --fix first planned. A fix is made once, so it plans no other write. */
  readonly fixWrites?: ReadonlySet<string>;
  /** The workloads of all namespaces are listed anyway, so rules share those lists. */
  readonly isClusterWide?: boolean;
  /** The targets were stuck earlier in this run, so they count as fixed only when they are Ready. */
  readonly isRecheck?: boolean;
  /** The server's time at the first diagnosis of this run. It is absent during that diagnosis. */
  readonly startedAt?: number;
  /** All targets of the command. An entry without a name is a whole namespace. */
  readonly targets?: readonly { readonly namespace?: string; readonly name?: string }[];
  /** By target, what the earlier diagnoses of this run saw. */
  readonly progress: Readonly<Record<string, Progress>>;
  /** By method and path, the refusals seen during a bypass. A dry run without the bypass cannot show them. */
  readonly refusals: Readonly<Record<string, readonly Failure[]>>;
  /** By method and path, the denials of real writes. Some webhooks allow every dry run. */
  readonly denials?: Readonly<Record<string, Failure>>;
  /** The UIDs of the objects whose temporary change this run has reverted, because what it waited for did not happen. */
  readonly abandoned?: ReadonlySet<string>;
  /** With a saved plan, the consent keys of its steps. Nothing else may be planned. */
  readonly allowed?: ReadonlySet<string>;
}

export const targetKey = (target: Address): string => objectPath(target);

/** The namespace to list, so that all rules of a command share one list of each type. */
export const scopeOf = ({ isClusterWide }: Context, namespace: string | undefined): string | undefined =>
  isClusterWide ? undefined : namespace;

/** Whether a timestamp is from this run, after its first diagnosis began. A timestamp has only whole seconds. */
export const isDuringRun = ({ startedAt = Infinity }: Context, time: number): boolean => time >= startedAt - 1000;

/** What was read, for a sentence such as "It does not exist in context prod". */
export const placeOf = ({ contextName }: Pick<Context, 'contextName'>): string =>
  contextName === undefined ? 'the dump' : `context ${contextName}`;
