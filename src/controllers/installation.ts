import { CONVENTIONS } from '../catalogue/conventions.ts';
import type { Metadata } from '../k8s/objects.ts';
import { anyOf } from '../text/words.ts';

const INSTALLATION_KEY = anyOf(CONVENTIONS.installationKeys);

/** The labels and annotations that say which Helm release or bundle an object came with. */
export const installationsOf = ({ labels, annotations }: Metadata): [key: string, value: string][] =>
  Object.entries({ ...labels, ...annotations }).filter(([key]) => INSTALLATION_KEY.test(key));
