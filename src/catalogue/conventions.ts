import data from './data/conventions.yaml';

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
    readonly ifExists?: { readonly group: string; readonly kind: string };
    readonly name: string;
    readonly isGitOps?: boolean;
    readonly warning: string;
  }[];
  readonly inventories: readonly string[];
  readonly remoteTargets: readonly { readonly field: string; readonly unless?: string }[];
  readonly scalers: readonly { readonly group: string; readonly kind: string; readonly field: string }[];
  readonly scaledDownMarks: readonly string[];
  readonly helperContainers: readonly string[];
  readonly seriesLabels: readonly string[];
  readonly ingressActionPorts: readonly string[];
}

export const CONVENTIONS = data as Conventions;
