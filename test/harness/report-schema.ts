import { readFileSync } from 'node:fs';
import path from 'node:path';
import { Ajv } from 'ajv';

const source = readFileSync(path.resolve(import.meta.dirname, '../../docs/report.schema.json'), 'utf8');

/** The published schema allows new fields. Our own output must have none that it does not describe. */
const closed = JSON.parse(source, (key, value) =>
  value?.required && key !== 'selection' ? { ...value, additionalProperties: false } : value,
);
const validate = new Ajv({ allErrors: true }).compile(closed);

export function schemaProblems(report: unknown): string[] {
  validate(report);
  return (validate.errors ?? []).map(
    ({ instancePath, message, params }) => `${instancePath} ${message} ${JSON.stringify(params)}`,
  );
}
