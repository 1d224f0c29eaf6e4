export interface PatchOperation {
  readonly op: 'test' | 'add' | 'remove' | 'replace';
  readonly path: string;
  readonly value?: unknown;
}

export type Request =
  | { readonly method: 'PATCH'; readonly path: string; readonly body: readonly PatchOperation[] }
  | { readonly method: 'PUT' | 'POST' | 'DELETE'; readonly path: string; readonly body: object };

export const isEviction = ({ method, path }: { method: string; path: string }): boolean =>
  method === 'POST' && /\/pods\/[^/]+\/eviction$/.test(path);
