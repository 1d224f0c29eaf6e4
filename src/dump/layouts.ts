// What the path of a file says about its content, in the layouts of the tools that collect dumps.
import type { Layout } from '../findings/report.ts';

export interface LogOrigin {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
  readonly previous?: boolean;
}

export type FileRole = { readonly layout?: Layout } & (
  | {
      readonly holds: 'objects';
      /** The file is the list of this namespace, even if it is empty. */
      readonly namespace?: string;
      /** What the path calls the type. The objects of an older support bundle have no kind. */
      readonly typeWord?: string;
    }
  /** Without `of`, the banners in the file name the containers. */
  | { readonly holds: 'log'; readonly of?: LogOrigin }
  | { readonly holds: 'time' | 'version' | 'discovery-errors' | 'archive' | 'compressed' | 'other-text' | 'nothing' }
);

type Parts = Partial<Record<'namespace' | 'pod' | 'container' | 'previous' | 'type' | 'group', string>>;

const objects =
  (layout: Layout) =>
  ({ namespace, type, group }: Parts): FileRole => ({
    layout,
    holds: 'objects',
    namespace,
    typeWord: group && group !== 'core' ? `${type ?? ''}.${group}` : type,
  });

const log =
  (layout: Layout) =>
  ({ namespace = '', pod = '', container = '', previous }: Parts): FileRole => ({
    layout,
    holds: 'log',
    of: { namespace, pod, container, previous: previous !== undefined },
  });

/** `{name}` stands for one part of a path. A pattern matches the end of the path, and the first match counts. */
const PATTERNS: readonly [pattern: string, role: (parts: Parts) => FileRole][] = [
  // macOS adds these files to an archive.
  [String.raw`(\._[^/]*|\.git/.*)`, () => ({ holds: 'nothing' })],
  [String.raw`cluster-resources/groups-resources-errors\.json`, () => ({ holds: 'discovery-errors' })],
  [
    String.raw`cluster-resources/(.*-errors\.(json|log)|(auth-cani-list|image-pull-secrets)/.*)`,
    () => ({ holds: 'nothing' }),
  ],
  [
    String.raw`cluster-resources/pods/logs/{namespace}/{pod}/{container}(?<previous>-previous)?\.log`,
    log('support-bundle'),
  ],
  [
    String.raw`cluster-resources/(custom-resources/)?(?!custom-resources/){type}(/{namespace})?\.(json|yaml)`,
    objects('support-bundle'),
  ],
  [String.raw`cluster-info/cluster_version\.json`, () => ({ holds: 'version' })],
  [
    String.raw`namespaces/{namespace}/pods/{pod}/{container}/[^/]+/logs/(current|(?<previous>previous))(\.insecure)?\.log`,
    log('must-gather'),
  ],
  [String.raw`namespaces/(?<own>[^/]+)/(\k<own>|pods/[^/]+/[^/]+)\.yaml`, objects('must-gather')],
  [String.raw`(namespaces/{namespace}|cluster-scoped-resources)/{group}/{type}(/[^/]+)?\.yaml`, objects('must-gather')],
  ['timestamp', () => ({ holds: 'time' })],
  [String.raw`{namespace}/{pod}/logs\.txt`, () => ({ layout: 'cluster-info', holds: 'log' })],
  [String.raw`[^/]+\.(tar|tgz|(tar|json|ya?ml)\.(gz|zst))`, () => ({ holds: 'archive' })],
  // Most of these are large logs, so they are not opened.
  [String.raw`[^/]+\.(gz|zst|zip)`, () => ({ holds: 'compressed' })],
  [String.raw`[^/]+\.(json|ya?ml)`, () => ({ holds: 'objects' })],
  [String.raw`[^/.]+|[^/]+\.(txt|md|out)`, () => ({ holds: 'other-text' })],
];

const MATCHERS = PATTERNS.map(
  ([pattern, role]) => [new RegExp(`(?:^|/)(?:${pattern.replace(/\{(\w+)\}/g, '(?<$1>[^/]+?)')})$`), role] as const,
);

export function roleOf(path: string): FileRole {
  for (const [matcher, role] of MATCHERS) {
    const match = matcher.exec(path);
    if (match) return role(match.groups ?? {});
  }
  return { holds: 'nothing' };
}

/** The lists that `kubectl cluster-info dump` writes for each namespace, in its order. */
export const CLUSTER_INFO_KINDS = [
  'Event',
  'ReplicationController',
  'Service',
  'DaemonSet',
  'Deployment',
  'ReplicaSet',
  'Pod',
];
