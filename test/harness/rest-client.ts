import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { apiVersionOf, BUILT_IN_TYPES } from './served-types.ts';

interface Resource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

const BUILT_IN = BUILT_IN_TYPES.map((type) => ({ ...type, apiVersion: apiVersionOf(type) }));

const rootOf = (apiVersion: string) => `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;

const collectionOf = ({ apiVersion, plural, namespaced }: Resource, namespace = 'default') =>
  `${rootOf(apiVersion)}${namespaced ? `/namespaces/${namespace}` : ''}/${plural}`;

/**
 * Creates and reads objects through the Unix socket of a `kubectl proxy`, which also reaches into a network namespace.
 * Starting kubectl takes a tenth of a second of CPU, and tests set up and poll thousands of times.
 */
export class RestClient {
  private readonly socketPath: string;

  constructor(socketPath: string) {
    this.socketPath = socketPath;
  }

  /** The body of the reply, or undefined if a GET finds nothing. */
  async send(method: 'GET' | 'POST' | 'PATCH' | 'DELETE', path: string, body?: object): Promise<string | undefined> {
    const headers = { 'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json' };
    const outgoing = request({ socketPath: this.socketPath, method, path, headers, agent: false });
    const [incoming]: IncomingMessage[] = await once(outgoing.end(body && JSON.stringify(body)), 'response');
    const reply = await text(incoming);
    if (incoming.statusCode! < 300) return reply;
    if (incoming.statusCode === 404 && method === 'GET') return undefined;
    throw new Error(`${method} ${path} failed (${incoming.statusCode}): ${reply}`);
  }

  async create(fieldManager: string, object: any): Promise<void> {
    const { apiVersion, kind, metadata } = object;
    const fits = (each: Resource) => each.apiVersion === apiVersion && each.kind === kind;
    const resource = BUILT_IN.find(fits) ?? (await this.resourcesOf(apiVersion)).find(fits);
    if (!resource) throw new Error(`the server has no kind ${kind} in ${apiVersion}`);
    const query = new URLSearchParams({ fieldManager, fieldValidation: 'Ignore' });
    await this.send('POST', `${collectionOf(resource, metadata.namespace)}?${query}`, object);
  }

  /** The resource for a built-in type's name, or for `plural.group`. Undefined for any other spelling. */
  async resolve(word: string): Promise<Resource | undefined> {
    const [plural, ...group] = word.split('.');
    if (group.length === 0)
      return BUILT_IN.find((each) => [each.kind.toLowerCase(), each.plural, ...each.shortNames].includes(word));
    const apiVersion = (await this.json(`/apis/${group.join('.')}`))?.preferredVersion.groupVersion;
    return apiVersion && (await this.resourcesOf(apiVersion)).find((each) => each.plural === plural);
  }

  /** The object of that name, or all of them, as kubectl prints them: with their kind, and without managedFields. */
  async read(resource: Resource, namespace?: string, name?: string): Promise<any[]> {
    const found = await this.json(collectionOf(resource, namespace) + (name ? `/${encodeURIComponent(name)}` : ''));
    const objects: any[] = !found ? [] : name ? [found] : found.items;
    for (const { metadata } of objects) delete metadata.managedFields;
    return objects.map((object) => ({ apiVersion: resource.apiVersion, kind: resource.kind, ...object }));
  }

  private async resourcesOf(apiVersion: string): Promise<Resource[]> {
    const resources: any[] = (await this.json(rootOf(apiVersion)))?.resources ?? [];
    return resources
      .filter(({ name }) => !name.includes('/'))
      .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced }));
  }

  private async json(path: string) {
    const reply = await this.send('GET', path);
    return reply && JSON.parse(reply);
  }
}
