import { expect, test } from '@jest/globals';
import { diffArrays } from 'diff';
import { CODES } from '../../src/findings/codes.ts';
import { schemaProblems } from '../harness/report-schema.ts';
import { runFixture } from './fixture.ts';
import { contractOf, corrections, fieldsOf, releasedCodes, releasedReports } from './oracle.ts';

const RELEASED = releasedReports();
const CORRECTED = new Map(corrections().flatMap(({ fixtures }) => Object.entries(fixtures)));

test.each(RELEASED)('$name', ({ name, fixture, report: released }) => {
  const report = JSON.parse(JSON.stringify(runFixture(fixture).report));
  const changes = diffArrays(contractOf(released), contractOf(report)).flatMap(({ added, removed, value }) =>
    added || removed ? value.map((line) => `${added ? '+' : '-'} ${line}`) : [],
  );
  // Two fixtures name an owner without its apiVersion. A chain repeats that owner.
  const problems = [...new Set(schemaProblems(report).map((each) => each.replace(/chain\/\d+/, 'subject')))];
  expect([changes, problems]).toEqual([CORRECTED.get(name) ?? [], schemaProblems(released)]);
});

test('every correction names a fixture', () => {
  const names = new Set(RELEASED.map(({ name }) => name));
  expect([...CORRECTED.keys()].filter((name) => !names.has(name))).toEqual([]);
});

test('every released cause code still exists', () => {
  expect(Object.keys(CODES)).toEqual(expect.arrayContaining(releasedCodes()));
});

test('every released JSON field is still written, with the same type', () => {
  const today = new Set(
    RELEASED.flatMap(({ fixture }) => fieldsOf(JSON.parse(JSON.stringify(runFixture(fixture).report)))),
  );
  const released = new Set(RELEASED.flatMap(({ report }) => fieldsOf(report)));
  expect(released).toContain('.causes[].advice[]: string');
  expect([...released].filter((field) => !today.has(field))).toEqual([]);
});
