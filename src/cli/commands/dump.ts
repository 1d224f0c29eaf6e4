import type { Dump } from '../../dump/dump.ts';
import { serializeDump } from '../../dump/format.ts';
import { contentsOf } from '../../dump/notices.ts';
import { redact } from '../../dump/redact.ts';
import { checkDestination, saveDump } from '../../dump/save.ts';
import { NO_FLAGS, unstick } from '../../findings/commands.ts';
import { NAMESPACES } from '../../k8s/builtin-types.ts';
import { CommandError } from '../../k8s/failure.ts';
import { objectPath } from '../../k8s/resource.ts';
import { writeContext, writeUnseen } from '../../render/findings.ts';
import { collect } from '../../run/collect.ts';
import { contextOf } from '../../run/session.ts';
import { collectionName } from '../../snapshot/reader.ts';
import type { Command, ExitCode } from '../command.ts';
import { connect } from '../connect.ts';
import { optionsOf } from '../task.ts';

export const dump: Command = {
  name: 'dump',
  usage: 'FILE [-n NAMESPACE]',
  summary: 'Save what a diagnosis needs, without secrets, for --from',
  examples: ['dump cluster.json.gz', 'dump shop.json.gz -n shop --logs', '--from cluster.json.gz'],
  flags: ['logs', 'catalogue', 'all-namespaces'],
  async run({ words: [file, ...more], flags }): Promise<ExitCode> {
    if (!file || more.length > 0)
      throw new CommandError(
        'dump takes one file, or - for standard output',
        'For example: kubectl unstick dump cluster.json.gz',
      );
    await checkDestination(file);
    const withLogs = flags.logs === true;
    const { session, terminal, namespace: fallback } = connect({ ...flags, logs: withLogs }, 'dump');
    const wanted = flags.namespace && !flags['all-namespaces'] ? fallback : undefined;
    const { source, userEntries = [], signal } = session;
    const context = contextOf(session, 'scan', optionsOf({ flags, mode: 'scan' }, {}));
    terminal.startProgress();
    const progress = (text: string): void => terminal.progress(text, 'dump');
    const [collected, cluster] = await Promise.all([
      collect(source, { namespace: wanted, fallback, context, userEntries, progress }),
      session.cluster(),
    ]);
    const saved = redact({ ...collected, cluster }, userEntries, withLogs);
    requireContent(saved);
    const contents = contentsOf(saved);
    await saveDump(file, serializeDump(saved, contents), signal);

    const { namespace } = saved;
    const unseen = saved.lists.flatMap(({ type, namespace: scope, failure }) =>
      failure ? [{ what: collectionName(type, scope), reason: failure.message }] : [],
    );
    terminal.print(file === '-' ? process.stderr : process.stdout, (page) => {
      writeContext(page, cluster);
      if (namespace !== wanted) page.say(`You may not list namespaces, so only ${fallback} was saved.`);
      const where = file === '-' ? 'standard output' : `${file}. Only you can read that file`;
      page.say(`Saved ${namespace ? `namespace/${namespace}` : 'the cluster'} to ${where}.`, '', page.paint.bold);
      for (const sentence of contents) page.say(sentence);
      if (namespace)
        page.say(
          'From outside that namespace, it holds what the diagnosis has read. That can be nodes, and the workloads and roles of the whole cluster.',
        );
      writeUnseen(page, unseen);
      page.gap();
      if (file !== '-')
        page.under('Next', [{ text: 'To diagnose it, on any machine', command: unstick(NO_FLAGS, '--from', file) }]);
    });
    return 0;
  },
};

/** A mistyped namespace, or a user without permissions, must not give a dump that looks complete. */
function requireContent({ lists, answers, namespace }: Dump): void {
  const own = lists.filter((list) => namespace === undefined || list.namespace === namespace);
  const path = objectPath({ type: NAMESPACES, name: namespace ?? '' });
  // A Terminating namespace can be empty.
  const exists = answers.some(({ query, known }) => query.ask === 'get' && query.path === path && known.ok);
  if (exists || own.some(({ items }) => items.length > 0)) return;
  const why = own.find(({ failure }) => failure)?.failure?.message;
  throw new CommandError(
    `found no object to save${namespace ? ` in namespace/${namespace}` : ''}${why ? `: ${why}` : ''}`,
    why ? 'Nothing was saved.' : 'Nothing was saved. Check the name with: kubectl get namespaces',
  );
}
