// A Bucket that was deleted a minute ago, and its ready controller.
import { account, binding, clusterRole, deployment, namespace, object } from '../harness/objects.ts';
import { diagnoseFixture } from './failed-reads.ts';
import { ago } from './snapshot.ts';

export function runningController(name = 'acme-operator', image?: string, group = 'acme.example') {
  const made = deployment('ops', name, 1, { serviceAccountName: name }, image ? { image } : {});
  const status = { conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: ago(86_400) }] };
  return [
    { ...made, status: { readyReplicas: 1 } },
    object('v1', 'Pod', 'ops', `${name}-1`, [], {
      metadata: { labels: { app: name } },
      spec: made.spec.template.spec,
      status,
    }),
    account('ops', name),
    clusterRole(name, [group], ['*']),
    binding(name, name, `ops:${name}`),
  ];
}

export function diagnoseCleanup(changes: any = {}) {
  const { apiVersion = 'acme.example/v1', kind = 'Bucket', finalizer = 'acme.example/cleanup', age = 60 } = changes;
  const { controller = runningController(), objects = [], spec, status, metadata, log, world, home = 'team' } = changes;
  const held = object(apiVersion, kind, home || undefined, 'held', [finalizer], {
    metadata: { uid: 'held', deletionTimestamp: ago(age), ...metadata },
    spec,
    status,
  });
  const team = namespace('team', [], { metadata: changes.isTerminating && { deletionTimestamp: ago(age) } });
  const name = controller[0]?.metadata.name;
  const found = diagnoseFixture({
    world: {
      objects: [held, team, ...controller, ...objects],
      allowed: [`ops:${name}`],
      logs: { [`${name}-1`]: log ?? [] },
      ...world,
    },
    selection: { of: 'objects', namespace: 'team', objects: [{ type: kind, name: 'held' }] },
    options: changes.options,
    context: changes.context,
    withLogs: changes.withLogs,
  });
  const [cause] = found.report.causes;
  return { ...found, cause, text: JSON.stringify(found.report), result: `${cause.code} ${cause.status}` };
}
