/** What a request is authenticated with. */
export interface Credential {
  readonly authorization?: string;
  readonly ca?: Buffer;
  readonly cert?: string | Buffer;
  readonly key?: string | Buffer;
  /** The time by the client's clock, as in kubectl. */
  readonly expires?: number;
}
