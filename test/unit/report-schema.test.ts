// Every report that an end-to-end test reads is checked too, by User.json.
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { schemaProblems } from '../harness/report-schema.ts';
import { ROOT } from '../harness/user.ts';

const recorded = () => JSON.parse(readFileSync(`${ROOT}/test/formats/plan-v1.json`, 'utf8'));

test('the recorded plan of format 1 fits the schema', () => expect(schemaProblems(recorded())).toEqual([]));

test.each<[string, (report: any) => unknown]>([
  ['/outcome', (report) => (report.outcome = 'fine')],
  ['/causes/0/code', (report) => (report.causes[0].code = 'Not Kebab')],
  ['/causes/0/subject', (report) => delete report.causes[0].subject.kind],
  ['/request/body', (report) => (report.steps.find(({ request }: any) => request).request.body = '[]')],
  ['surprise', (report) => (report.surprise = true)],
])('it finds a fault at %s', (where, damage) => {
  const report = recorded();
  damage(report);
  expect(schemaProblems(report).join()).toContain(where);
});
