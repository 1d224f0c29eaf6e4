import { fieldAt, type KubeObject, type Metadata } from '../model/objects.ts';

/** Longer annotations are copies of manifests, which no rule reads. */
const LONGEST_ANNOTATION = 512;

type Managed = NonNullable<Metadata['managedFields']>[number];

function trimManaged({ manager, time, subresource, fieldsV1 }: Managed): Managed {
  const owned = fieldAt(fieldsV1, 'f:metadata', 'f:finalizers');
  return { manager, time, subresource, fieldsV1: owned ? { 'f:metadata': { 'f:finalizers': owned } } : undefined };
}

/** managedFields are most of a list's weight. They matter on held objects and events: who wrote, when, which finalizer. */
export function trimListed<T extends KubeObject>(object: T): T {
  const { managedFields, annotations, finalizers, deletionTimestamp } = object.metadata;
  const metadata: Metadata = { ...object.metadata };
  const telling = finalizers !== undefined || deletionTimestamp !== undefined || 'involvedObject' in object;
  metadata.managedFields = telling ? managedFields?.map(trimManaged) : undefined;
  if (annotations)
    metadata.annotations = Object.fromEntries(
      Object.entries(annotations).filter(([, value]) => value.length <= LONGEST_ANNOTATION),
    );
  return { ...object, metadata };
}
