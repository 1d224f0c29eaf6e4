import { fieldAt, type KubeObject, type Metadata } from '../k8s/objects.ts';
import { withoutManifestCopies } from './masking.ts';

type Managed = NonNullable<Metadata['managedFields']>[number];

function trimManaged({ manager, time, subresource, fieldsV1 }: Managed): Managed {
  const owned = fieldAt(fieldsV1, 'f:metadata', 'f:finalizers');
  const [spec, status] = ['f:spec', 'f:status'].map((key) => (fieldAt(fieldsV1, key) ? {} : undefined));
  const kept = { 'f:metadata': owned && { 'f:finalizers': owned }, 'f:spec': spec, 'f:status': status };
  return { manager, time, subresource, fieldsV1: kept };
}

/** managedFields are most of a list's size. Only objects with finalizers, Terminating objects, events and Leases need them. */
export function trimListed<T extends KubeObject>(object: T): T {
  const { managedFields, finalizers, deletionTimestamp } = object.metadata;
  const metadata: Metadata = { ...object.metadata };
  const isNeeded =
    finalizers !== undefined ||
    deletionTimestamp !== undefined ||
    'involvedObject' in object ||
    fieldAt(object, 'spec', 'holderIdentity') !== undefined;
  metadata.managedFields = isNeeded ? managedFields?.map(trimManaged) : undefined;
  return withoutManifestCopies({ ...object, metadata });
}
