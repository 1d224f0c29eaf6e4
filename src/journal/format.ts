import path from 'node:path';
import * as z from 'zod/mini';
import { CommandError } from '../k8s/failure.ts';
import { homeFolder } from '../kube/home.ts';

export const JOURNAL_FORMAT = 1;
export const JOURNAL_FILE = 'journal.jsonl';
export const RUN_NAME = /^\d{8}-\d{6}(-\d+)?$/;

/** A run updates its journal's modification time at this interval, so that other runs can see that it is alive. */
export const HEARTBEAT = 2000;

const STATE_FOLDERS: Partial<Record<string, string[]>> = {
  win32: ['AppData', 'Local'],
  darwin: ['Library', 'Application Support'],
};

export function journalFolder(): string {
  const { XDG_STATE_HOME, LOCALAPPDATA } = process.env;
  if (XDG_STATE_HOME && path.isAbsolute(XDG_STATE_HOME)) return path.join(XDG_STATE_HOME, 'kubectl-unstick');
  if (process.platform === 'win32' && LOCALAPPDATA) return path.join(LOCALAPPDATA, 'kubectl-unstick');
  const home = homeFolder();
  if (!home)
    throw new CommandError(
      'there is no home folder for the journal and its backups',
      'Set HOME or XDG_STATE_HOME to the absolute path of a folder that you can write to.',
    );
  return path.join(home, ...(STATE_FOLDERS[process.platform] ?? ['.local', 'state']), 'kubectl-unstick');
}

const text = z.string();
const optionalText = z.optional(text);
const scalar = z.union([text, z.number()]);

export const clusterSchema = z.object({ context: text, server: text, id: optionalText });
export const riskSchema = z.enum(['safe', 'lossy', 'forced']);

const typeSchema = z.object({ group: text, version: text, plural: text, kind: text, namespaced: z.boolean() });
const addressSchema = z.object({ type: typeSchema, namespace: optionalText, name: text, uid: optionalText });

const exemptionSchema = z.union([
  z.object({ by: z.literal('namespace'), namespace: text }),
  z.object({ by: z.literal('condition'), name: text, expression: text }),
]);

const statusesSchema = z.object({ payload: text, label: text });

const changeSchema = z.union([
  z.object({ op: z.literal('remove-finalizer'), finalizer: text }),
  z.object({ op: z.literal('remove-spec-finalizer'), finalizer: text }),
  z.object({ op: z.literal('finalize') }),
  z.object({ op: z.literal('nudge') }),
  z.object({ op: z.literal('evict') }),
  z.object({ op: z.literal('release-status'), from: statusesSchema, to: statusesSchema, resourceVersion: text }),
  z.object({ op: z.literal('delete'), immediately: z.optional(z.boolean()), foreground: z.optional(z.boolean()) }),
  z.object({ op: z.literal('create'), object: z.looseObject({}) }),
  z.object({
    op: z.literal('set'),
    field: z.array(text),
    from: scalar,
    to: scalar,
    mark: z.optional(z.enum(['add', 'remove'])),
    isExtraReplica: z.optional(z.boolean()),
  }),
  z.object({
    op: z.literal('edit'),
    fields: z.array(z.object({ field: z.array(text), from: z.optional(z.unknown()), to: z.optional(z.unknown()) })),
    requires: z.optional(z.array(z.object({ field: z.array(text), value: z.unknown() }))),
  }),
  z.object({ op: z.literal('unmark') }),
  z.object({ op: z.enum(['exempt', 'unexempt']), webhook: text, exemption: exemptionSchema }),
]);

const revertSchema = z.object({
  address: addressSchema,
  change: changeSchema,
  action: text,
  onlyHolding: z.optional(z.array(text)),
});

/** A journal has one JSON object on each line. Lines are only appended, and never changed. */
export const lineSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('start'),
    formatVersion: z.number(),
    started: text,
    command: text,
    cluster: clusterSchema,
    host: text,
    pid: z.number(),
    user: optionalText,
    kubeUser: optionalText,
    as: optionalText,
    commandLine: optionalText,
    targets: z.optional(z.array(text)),
  }),
  z.object({
    type: z.literal('intent'),
    n: z.number(),
    summary: text,
    risk: riskSchema,
    address: addressSchema,
    change: changeSchema,
    copies: z.array(text),
    cause: z.optional(z.object({ code: text, summary: optionalText })),
    isRestore: z.optional(z.boolean()),
    wayBack: z.optional(revertSchema),
  }),
  z.object({
    type: z.literal('result'),
    n: z.number(),
    status: z.enum(['done', 'skipped', 'failed', 'unknown']),
    detail: optionalText,
  }),
  z.object({ type: z.literal('restored'), n: z.number() }),
  // `openChanges` counts the temporary changes that are not reverted. v0.1.0 did not record it.
  z.object({ type: z.literal('end'), outcome: text, openChanges: z.optional(z.number()) }),
]);

export type Line = z.infer<typeof lineSchema>;
