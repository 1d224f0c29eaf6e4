import data from './data/conventions.yaml';

interface GroupKind {
  readonly group: string;
  readonly kind: string;
}

/** The file's comments describe each field. */
interface Conventions {
  readonly toolkitManagers: readonly string[];
  readonly appliers: readonly string[];
  readonly generalTools: readonly string[];
  readonly protectiveWords: readonly string[];
  readonly sidecars: readonly string[];
  readonly namespaceSettings: readonly string[];
  readonly pauses: readonly { readonly annotation: string; readonly value: string }[];
  readonly installers: readonly { readonly kind: string; readonly key: string }[];
  readonly installationKeys: readonly string[];
  readonly driverWords: readonly string[];
  readonly localProviders: readonly string[];
  readonly managedServers: Readonly<Record<string, string>>;
  readonly managers: readonly {
    readonly key: string;
    readonly namespaceKey?: string;
    readonly kind?: string;
    readonly ifExists?: GroupKind;
    readonly name: string;
    readonly isGitOps?: boolean;
    readonly warning: string;
    readonly changeIn?: string;
  }[];
  readonly releaseOwners: readonly (GroupKind & Readonly<Record<'release' | 'storage', readonly string[]>>)[];
  readonly drainTaints: readonly string[];
  readonly doNotDisrupt: readonly {
    readonly annotation: string;
    readonly value: string;
    readonly tool: string;
    readonly finalizer?: string;
  }[];
  readonly machines: readonly (GroupKind & {
    readonly finalizer: string;
    readonly node: string;
    readonly class?: string;
    readonly unless?: string;
  })[];
  readonly inventories: readonly string[];
  readonly remoteTargets: readonly { readonly field: string; readonly unless?: string }[];
  readonly scalers: readonly (GroupKind & { readonly field: string })[];
  readonly scaledDownMarks: readonly string[];
  readonly helperContainers: readonly string[];
  readonly seriesLabels: readonly string[];
  readonly ingressActionPorts: readonly string[];
}

export const CONVENTIONS = data as Conventions;
