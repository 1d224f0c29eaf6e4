import { CommandError } from '../k8s/failure.ts';
import { fieldAt } from '../k8s/objects.ts';
import { loadWithLines, syntaxProblem, type YamlDocument } from '../text/yaml.ts';
import { CATALOGUE, UNKNOWN_CLEANUP } from './catalogue.ts';
import { CATALOGUE_FORMAT, catalogueSchema, entriesOf, type CatalogueEntry, type CatalogueFile } from './schema.ts';

type Path = readonly PropertyKey[];
type Issue = NonNullable<ReturnType<typeof catalogueSchema.safeParse>['error']>['issues'][number];

const KINDS_OF_VALUE: Readonly<Record<string, string>> = {
  array: 'a list',
  object: 'a mapping',
  string: 'text (put it in quotes)',
  boolean: 'true or false',
};

/** Reads a user's catalogue file. An error names the file, the line and the field. */
export function parseCatalogue(file: string, content: string): CatalogueEntry[] {
  const refuse = (problem: string): CommandError =>
    new CommandError(
      `the catalogue ${file} is not valid: ${problem}`,
      "Nothing was changed. The manual's page on the catalogue describes each field.",
    );
  let documents: YamlDocument[];
  try {
    documents = loadWithLines(content);
  } catch (error) {
    throw refuse(syntaxProblem(error));
  }
  if (documents.length === 0) throw refuse('it is empty');
  return documents.flatMap(({ value, lineOf }) => {
    const at = ([path, problem]: [Path, string]): CommandError =>
      refuse(`line ${lineOf(path)}: ${fieldName(path)} ${problem}`);
    const format = fieldAt(value, 'formatVersion');
    if (typeof format === 'number' && format > CATALOGUE_FORMAT)
      throw at([['formatVersion'], `is ${format}, which needs a newer release of kubectl unstick`]);
    const parsed = catalogueSchema.safeParse(value, { reportInput: true });
    if (!parsed.success) {
      // A misspelt field is also a missing field. The misspelling is the more useful message.
      const { issues } = parsed.error;
      throw at(problemOf(issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0]));
    }
    const [reserved] = reservedIn(parsed.data);
    if (reserved) throw at(reserved);
    // In the plugin's own entries, a missing `destroys` means that nothing is deleted. A user may just have left it out.
    return entriesOf(parsed.data).map((entry) => ({ destroys: UNKNOWN_CLEANUP, ...entry }));
  });
}

const fieldName = (path: Path): string =>
  path.map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index > 0 ? '.' : ''}${String(key)}`)).join('') ||
  'the top level';

function problemOf(issue: Issue | undefined): [Path, string] {
  if (!issue) return [[], 'is not valid'];
  if (issue.code === 'unrecognized_keys') return [[...issue.path, issue.keys[0] ?? ''], 'is not a known field'];
  if (issue.input === undefined) return [issue.path, 'is missing'];
  if (issue.input === null) return [issue.path, 'has no value'];
  const isWrongType = issue.code === 'invalid_type';
  return [issue.path, isWrongType ? `must be ${KINDS_OF_VALUE[issue.expected] ?? issue.expected}` : issue.message];
}

function reservedIn({ controllers }: CatalogueFile): [Path, string][] {
  const builtIn = CATALOGUE.filter(({ owner }) => owner.builtIn).flatMap(({ match }) => match);
  return controllers.flatMap((controller, index): [Path, string][] =>
    controller.builtIn
      ? [[['controllers', index, 'builtIn'], "is only for the plugin's own entries"]]
      : controller.finalizers.flatMap(({ match }, position) =>
          match
            .filter((name) => builtIn.includes(name))
            .map((name): [Path, string] => [
              ['controllers', index, 'finalizers', position, 'match'],
              `names ${name}, which belongs to Kubernetes and cannot be changed`,
            ]),
        ),
  );
}
