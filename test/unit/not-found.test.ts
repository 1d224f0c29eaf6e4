import { expect, test } from '@jest/globals';
import { isNotFound, isUnserved } from '../../src/k8s/failure.ts';
import { failureOf } from '../../src/kube/errors.ts';

const status = (message: string, details?: object): string =>
  JSON.stringify({ kind: 'Status', reason: 'NotFound', code: 404, message, details });
const UNKNOWN_PATH = 'the server could not find the requested resource';

test.each<[string, string, 'no object' | 'no type' | 'nothing']>([
  ['a Status that names the object', status('pods "a" not found', { kind: 'pods', name: 'a' }), 'no object'],
  ['the plain text for an unknown path', '404 page not found\n', 'no type'],
  ['a Status for an unknown path', status(UNKNOWN_PATH, {}), 'no type'],
  ['a Status with the words of the plain text', status('404 page not found'), 'no type'],
  ['a Status for an unknown path that has a name', status(`${UNKNOWN_PATH} (get a b)`, { name: 'b' }), 'no type'],
  ['a Status with other words and no name', status('not found'), 'nothing'],
])('a 404 with %s', (_, body, proves) => {
  const failure = failureOf(404, body);
  expect([isNotFound(failure), isUnserved(failure)]).toEqual([proves === 'no object', proves === 'no type']);
});
