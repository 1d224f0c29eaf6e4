import type { Request } from './change.ts';
import type { Failure } from './failure.ts';

export type Form = 'metadata' | 'whole';

export interface Right {
  readonly verb: string;
  readonly group: string;
  readonly resource: string;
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
  | { readonly ask: 'get' | 'list'; readonly path: string; readonly form: Form }
  | { readonly ask: 'access'; readonly question: AccessQuestion }
  | { readonly ask: 'own-access'; readonly right: Right }
  | { readonly ask: 'dry-run'; readonly request: Request };

export type Result<T> = { readonly ok: true; readonly value: T } | { readonly ok: false; readonly failure: Failure };

/** An answer, with the server's time when it was asked for. */
export type Fact<T = unknown> = Result<T> & { readonly at: number };

export interface Snapshot {
  /** The server's clock, in milliseconds. The client's is never compared with a timestamp. */
  now: number;
  readonly facts: Record<string, Fact>;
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
    case 'access':
      return `access ${JSON.stringify(query.question)}`;
    case 'own-access':
      return `own-access ${JSON.stringify(query.right)}`;
    case 'dry-run':
      return `dry-run ${query.request.method} ${query.request.path} ${JSON.stringify(query.request.body)}`;
  }
}
