import { homedir } from 'node:os';
import path from 'node:path';
import * as z from 'zod/mini';

export const JOURNAL_FORMAT = 1;
export const JOURNAL_FILE = 'journal.jsonl';
export const RUN_NAME = /^\d{8}-\d{6}(-\d+)?$/;

/** A running process touches its journal this often, so that others can tell it from a killed one. */
export const HEARTBEAT = 2000;

export function journalFolder(): string {
  const { XDG_STATE_HOME, LOCALAPPDATA } = process.env;
  if (XDG_STATE_HOME && path.isAbsolute(XDG_STATE_HOME)) return path.join(XDG_STATE_HOME, 'kubectl-unstick');
  if (process.platform === 'win32')
    return path.join(LOCALAPPDATA || path.join(homedir(), 'AppData', 'Local'), 'kubectl-unstick');
  const base = process.platform === 'darwin' ? ['Library', 'Application Support'] : ['.local', 'state'];
  return path.join(homedir(), ...base, 'kubectl-unstick');
}

const maybeText = z.optional(z.string());
const scalar = z.union([z.string(), z.number()]);

export const clusterSchema = z.object({ context: z.string(), server: z.string(), id: maybeText });
export const riskSchema = z.enum(['safe', 'lossy', 'forced']);

const addressSchema = z.object({
  type: z.object({
    group: z.string(),
    version: z.string(),
    plural: z.string(),
    kind: z.string(),
    namespaced: z.boolean(),
  }),
  namespace: maybeText,
  name: z.string(),
  uid: maybeText,
});

const exemptionSchema = z.union([
  z.object({ by: z.literal('namespace'), namespace: z.string() }),
  z.object({ by: z.literal('condition'), name: z.string(), expression: z.string() }),
]);

const changeSchema = z.union([
  z.object({ op: z.literal('remove-finalizer'), finalizer: z.string() }),
  z.object({ op: z.literal('remove-spec-finalizer'), finalizer: z.string() }),
  z.object({ op: z.literal('finalize') }),
  z.object({ op: z.literal('nudge') }),
  z.object({ op: z.literal('delete'), immediately: z.optional(z.boolean()), foreground: z.optional(z.boolean()) }),
  z.object({ op: z.literal('create'), object: z.looseObject({}) }),
  z.object({ op: z.literal('set'), field: z.array(z.string()), from: scalar, to: scalar }),
  z.object({ op: z.enum(['exempt', 'unexempt']), webhook: z.string(), exemption: exemptionSchema }),
]);

/** A journal is one JSON object a line, only ever appended to. */
export const lineSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('start'),
    formatVersion: z.number(),
    started: z.string(),
    command: z.string(),
    cluster: clusterSchema,
    host: z.string(),
    pid: z.number(),
  }),
  z.object({
    type: z.literal('intent'),
    n: z.number(),
    summary: z.string(),
    risk: riskSchema,
    address: addressSchema,
    change: changeSchema,
    copies: z.array(z.string()),
    isRestore: z.optional(z.boolean()),
    wayBack: z.optional(
      z.object({
        address: addressSchema,
        change: changeSchema,
        action: z.string(),
        onlyHolding: z.optional(z.array(z.string())),
      }),
    ),
  }),
  z.object({
    type: z.literal('result'),
    n: z.number(),
    status: z.enum(['done', 'skipped', 'failed', 'unknown']),
    detail: maybeText,
  }),
  z.object({ type: z.literal('restored'), n: z.number() }),
  z.object({ type: z.literal('end'), outcome: z.string() }),
]);

export type Line = z.infer<typeof lineSchema>;
