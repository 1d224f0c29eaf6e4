import { NOT_COLLECTED, type Result } from '../k8s/failure.ts';
import type { Request } from '../k8s/request.ts';
import { listOf, unique } from '../text/words.ts';

export type Form = 'metadata' | 'whole';

export interface Right {
  readonly verb: string;
  readonly group: string;
  readonly resource: string;
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name?: string;
}

export interface AccessQuestion {
  readonly user: string;
  readonly groups: readonly string[];
  readonly resourceAttributes: Right;
}

export type Query =
  | { readonly ask: 'discovery' }
  | { readonly ask: 'version' }
  | { readonly ask: 'get'; readonly path: string; readonly form: Form }
  /** `mayJoin`: the list of one namespace may be taken from the list of the cluster. */
  | { readonly ask: 'list'; readonly path: string; readonly form: Form; readonly mayJoin?: boolean }
  /** A Helm record, reduced to names and statuses. */
  | { readonly ask: 'helm-record'; readonly path: string }
  | { readonly ask: 'access'; readonly question: AccessQuestion }
  | { readonly ask: 'own-access'; readonly right: Right }
  | {
      readonly ask: 'log';
      readonly namespace: string;
      readonly pod: string;
      readonly container: string;
      readonly previous?: boolean;
    }
  /** `as` is a user to impersonate. */
  | { readonly ask: 'dry-run'; readonly request: Request; readonly as?: string };

/** The result of a read, with the server's time when it was sent. A failed read has no value, not even an empty one. */
export type Known<T = unknown> = Result<T> & { readonly at: number };

export interface Snapshot {
  /** The server's clock, in milliseconds. The client's clock is never compared with a timestamp. */
  now: number;
  /** The real time may be much later than `now`, so an age says little. */
  readonly isTimeUnknown?: boolean;
  readonly answers: Record<string, Known>;
}

/** Where the answers to queries come from. */
export interface Source {
  answer(query: Query): Promise<Known>;
  now(): number;
  readonly isTimeUnknown?: boolean;
}

export interface Unseen {
  readonly what: string;
  readonly reason: string;
}

export function keyOf(query: Query): string {
  switch (query.ask) {
    case 'discovery':
    case 'version':
      return query.ask;
    case 'get':
    case 'list':
      return `${query.ask} ${query.form} ${query.path}`;
    case 'helm-record':
      return `helm-record ${query.path}`;
    case 'access':
      return `access ${JSON.stringify(query.question)}`;
    case 'own-access':
      return `own-access ${JSON.stringify(query.right)}`;
    case 'log':
      return `log ${query.namespace} ${query.pod} ${query.container}${query.previous ? ' previous' : ''}`;
    case 'dry-run':
      return `dry-run ${query.as ? `as ${query.as} ` : ''}${query.request.method} ${query.request.path} ${JSON.stringify(query.request.body)}`;
  }
}

/** For the path of a list in one namespace: that namespace, and the path of the same list across the cluster. */
export function acrossNamespaces(path: string): { namespace: string; path: string } | undefined {
  const [, group, namespace = '', rest = ''] =
    /^(\/api\/v1|\/apis\/[^/]+\/[^/]+)\/namespaces\/([^/]+)(\/.+)$/.exec(path) ?? [];
  return group ? { namespace: decodeURIComponent(namespace), path: group + rest } : undefined;
}

export const COLLECT_ALL =
  'To collect all that a diagnosis needs, run this on the cluster: kubectl unstick dump dump.json.gz';

export const namesOfUnseen = (unseen: readonly Unseen[], most?: number): string =>
  listOf(unique(unseen.map(({ what }) => what)), most);

export const isNotCollected = ({ reason }: Unseen): boolean => reason === NOT_COLLECTED;

export const couldNotRead = (unseen: readonly Unseen[]): string =>
  `${unseen.every(isNotCollected) ? 'The dump lacks' : 'Could not read'} ${namesOfUnseen(unseen)}.`;
