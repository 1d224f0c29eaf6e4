import * as z from 'zod/mini';

export const CATALOGUE_FORMAT = 1;

const text = z.string().check(z.regex(/\S/, 'must not be empty'));
const optionalText = z.optional(text);
/** A name with a stray space would match nothing, and its entry would be silently ignored. */
const word = z
  .string()
  .check(
    z.regex(/^[!-~]+$/, 'must be one name, without spaces or special characters'),
    z.regex(/^[^,]*$/, 'must be one name: write several as [a, b]'),
  );
const list = z.array(word).check(z.minLength(1, 'must not be empty'));
const names = z.optional(list);
const field = z.string().check(z.regex(/^[\w-]+(\.[\w-]+)+$/, 'must be the path of a field, such as spec.className'));
const type = z
  .string()
  .check(z.regex(/^[a-z0-9-]+(\.[a-z0-9-]+)*$/, 'must be a plural with its API group, such as buckets.example.com'));

const sourceSchema = z.strictObject({
  repository: text,
  path: text,
  commit: z.string().check(z.regex(/^[0-9a-f]{40}$/, 'must be 40 hexadecimal digits')),
});

/** docs/catalogue.md describes each field. */
const finalizerSchema = z.strictObject({
  match: list,
  kinds: names,
  groups: names,
  leaves: optionalText,
  ifRunning: optionalText,
  destroys: optionalText,
  properFix: optionalText,
  forced: z.optional(z.literal(true, 'can only be true, because an entry never lowers a risk')),
  protectsDependents: z.optional(z.literal(true, 'can only be true, because an entry never lowers a risk')),
  namedIn: z.optional(field),
  instance: z.optional(z.strictObject({ annotation: optionalText, finalizerAfter: optionalText })),
  verb: z.optional(
    z.strictObject({ name: z.enum(['patch', 'update'], 'must be patch or update'), sinceVersion: optionalText }),
  ),
  creates: optionalText,
  usedBy: z.optional(z.array(z.strictObject({ type, field }))),
  needs: z.optional(
    z.array(z.strictObject({ type, field, inControllerNamespace: z.optional(z.boolean()), advice: optionalText })),
  ),
  protectedBy: z.optional(z.array(z.strictObject({ annotation: word, value: optionalText, warning: text }))),
  source: z.optional(
    z.union([z.literal('unchecked'), sourceSchema], 'must be "unchecked", or have a repository, a path and a commit'),
  ),
});

const controllerSchema = z.strictObject({
  name: text,
  workloads: names,
  siblings: names,
  leases: names,
  writes: names,
  builtIn: z.optional(z.literal(true, 'can only be true')),
  runsOutside: z.optional(
    z.strictObject({ always: z.optional(z.boolean()), onCloud: names, withWorkload: names, onServer: names }),
  ),
  finalizers: z.array(finalizerSchema).check(z.minLength(1, 'must not be empty')),
});

export const catalogueSchema = z.strictObject({
  formatVersion: z.literal(CATALOGUE_FORMAT, `must be the number ${CATALOGUE_FORMAT}, without quotes`),
  controllers: z.array(controllerSchema),
});

export type CatalogueFile = z.infer<typeof catalogueSchema>;

/** The controller that adds and removes a finalizer. */
export type Owner = Omit<z.infer<typeof controllerSchema>, 'finalizers'>;

/** What is known about one finalizer. */
export type CatalogueEntry = z.infer<typeof finalizerSchema> & { readonly owner: Owner };

export const entriesOf = ({ controllers }: CatalogueFile): CatalogueEntry[] =>
  controllers.flatMap(({ finalizers, ...owner }) => finalizers.map((each) => ({ ...each, owner })));
