import { fieldAt, type KubeObject, type Metadata } from '../model/objects.ts';
import { withoutManifestCopies } from '../model/secrets.ts';

type Managed = NonNullable<Metadata['managedFields']>[number];

function trimManaged({ manager, time, subresource, fieldsV1 }: Managed): Managed {
  const owned = fieldAt(fieldsV1, 'f:metadata', 'f:finalizers');
  return { manager, time, subresource, fieldsV1: owned ? { 'f:metadata': { 'f:finalizers': owned } } : undefined };
}

/** managedFields are most of a list's weight. They matter on held objects and events: who wrote, when, which finalizer. */
export function trimListed<T extends KubeObject>(object: T): T {
  const { managedFields, finalizers, deletionTimestamp } = object.metadata;
  const metadata: Metadata = { ...object.metadata };
  const telling = finalizers !== undefined || deletionTimestamp !== undefined || 'involvedObject' in object;
  metadata.managedFields = telling ? managedFields?.map(trimManaged) : undefined;
  return withoutManifestCopies({ ...object, metadata });
}
