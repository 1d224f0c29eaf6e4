import { traitsOf } from '../findings/codes.ts';
import type { Diagnosis } from '../findings/diagnosis.ts';
import { isRelease } from '../helm/records.ts';
import { isWorkload, NAMESPACES } from '../k8s/builtin-types.ts';
import { typeOfKind } from '../k8s/discovery.ts';
import { controllerOf, type KubeObject } from '../k8s/objects.ts';
import { groupOf, labelsOf, referenceTo, typeName, type Address } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { count } from '../text/words.ts';

const IGNORE = 'kubectl-unstick/ignore';

const hasMark = ({ metadata }: KubeObject): boolean => (metadata.annotations?.[IGNORE] ?? 'false') !== 'false';

/** Tells whether the annotation is on an object, on its namespace, or on the controller that owns it. */
function ignoring(read: Reader, scope: string | undefined): (address: Address) => boolean {
  const find = (address: Address): KubeObject | undefined => {
    // A release is no object. The annotation is on its newest record.
    if (isRelease(address)) return undefined;
    if (scope !== undefined && !address.type.namespaced) return read.ifReadable(address);
    const options = { namespace: address.type.namespaced ? scope : undefined, form: 'metadata' } as const;
    return read
      .once(`to ignore ${typeName(address.type)}`, () => {
        const listed = read.tryList(address.type, isWorkload(address) ? { namespace: scope } : options);
        return new Map(
          (listed.ok ? listed.value : []).map((each) => [
            `${each.metadata.namespace ?? ''}/${each.metadata.name}`,
            each,
          ]),
        );
      })
      .get(`${address.namespace ?? ''}/${address.name}`);
  };
  const isMarked = (address: Address, depth: number): boolean => {
    const object = find(address);
    const owner = object && depth > 0 ? controllerOf(object) : undefined;
    if (!object || hasMark(object) || !owner) return object !== undefined && hasMark(object);
    const type = typeOfKind(read.discovery(), groupOf(owner.apiVersion ?? ''), owner.kind);
    return (
      type !== undefined &&
      isMarked({ type, name: owner.name, namespace: type.namespaced ? address.namespace : undefined }, depth - 1)
    );
  };
  return (address) =>
    read
      .each([address, ...(address.namespace ? [{ type: NAMESPACES, name: address.namespace }] : [])], (each) =>
        isMarked(each, 2),
      )
      .includes(true);
}

/** Leaves out the stuck objects that the annotation silences, and counts them. A failed read silences nothing. */
export function withoutIgnored(read: Reader, scope: string | undefined, { results, notices }: Diagnosis): Diagnosis {
  const isIgnored = ignoring(read, scope);
  const ignored = new Set(
    read.filter(results, ({ target, findings }) => {
      if (findings.some((each) => traitsOf(each).isInconclusive || traitsOf(each).isTemporaryChange)) return false;
      const affected = findings.flatMap((each) => each.affected);
      return (affected.length > 0 && affected.every(hasMark)) || isIgnored(target);
    }),
  );
  if (ignored.size === 0) return { results, notices };
  const affected = [...ignored].map(({ target }) => referenceTo(target));
  const summary = `Passed over ${count(affected.length, 'stuck object')} because of the annotation ${IGNORE}: ${labelsOf(affected)}.`;
  return {
    results: results.filter((each) => !ignored.has(each)),
    notices: [...notices, { code: 'ignored', summary, affected }],
  };
}
