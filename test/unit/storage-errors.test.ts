import { expect, test } from '@jest/globals';
import { isCorrupt } from '../../src/analyzers/deletion/unreadable.ts';
import { isConversionFailure } from '../../src/k8s/failure.ts';
import { failureOf } from '../../src/kube/errors.ts';

const CORRUPT = 'StorageError: corrupt object, Code: 7, Key: /registry/a.test/things/default/web, AdditionalErrorMsg:';
const CONVERSION = 'conversion webhook for a.test/v1, Kind=Thing failed: service "converter" not found';
const OF_LIST = 'failed to read one or more things.a.test from the storage';

const failure = (message: string, cause: string) =>
  failureOf(500, JSON.stringify({ kind: 'Status', message, details: { causes: [{ message: cause }] } }));

test.each([
  ['a list', OF_LIST],
  ['one object', `Internal error occurred: ${CORRUPT} object not decodable revision=244: ${CONVERSION}`],
])('a dead conversion webhook is not taken for a corrupt object, in the reply for %s', (_, message) => {
  const found = failure(message, `${CORRUPT} object not decodable revision=244: ${CONVERSION}`);
  expect([found.message, isConversionFailure(found), isCorrupt(found)]).toEqual([CONVERSION, true, false]);
});

test('an object that cannot be decrypted is still corrupt', () => {
  const found = failure(OF_LIST, `${CORRUPT} data from the storage is not transformable: no matching prefix found`);
  expect([found.message, isConversionFailure(found), isCorrupt(found)]).toEqual([OF_LIST, false, true]);
});
