import { specFinalizersOf } from '../../model/change.ts';
import { referenceTo } from '../../model/resource.ts';
import { isComplete } from './inventory.ts';
import { contentOf, type Rule } from './scene.ts';
import { deletion } from './steps.ts';
import { notFullySeen } from './unreadable.ts';

/** Once spec.finalizers is empty the namespace controller stops, although the namespace may stay with all its content. */
export const abandoned: Rule = (_look, context, scene) => {
  if (scene.of !== 'namespace' || !scene.namespace || specFinalizersOf(scene.namespace).includes('kubernetes'))
    return [];
  const content = contentOf(scene);
  if (content.length === 0 && !isComplete({ ...scene, items: [] }))
    return [
      notFullySeen(
        scene.target,
        scene,
        scene.held.map(({ item }) => item),
      ),
    ];
  const unmarked = content.filter(({ fate }) => fate === 'doomed').map(({ item }) => item);
  if (unmarked.length === 0 || specFinalizersOf(scene.namespace).length > 0) return [];
  return [
    {
      code: 'namespace-abandoned',
      identity: scene.target.name,
      summary: "The namespace's spec.finalizers has been emptied, so Kubernetes no longer deletes its content.",
      subject: referenceTo(scene.target),
      evidence: ['Only its metadata.finalizers keep it. Removing those now would strand the content in etcd.'],
      affected: unmarked,
      advice: [],
      stance: 'fix',
      remedy: unmarked.map((item) =>
        deletion(context, scene, item, 'lossy', "This is the namespace controller's work, which was cut short."),
      ),
    },
  ];
};
