import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';
import { CODES } from './src/findings/codes.ts';

/** The folders under src/, from the bottom up. Each may import only the folders before it. */
const FOLDERS = [
  'text',
  'k8s',
  'helm',
  'catalogue',
  'snapshot',
  'steps',
  'findings',
  'impact',
  'controllers',
  'graph',
  'plan',
  'admission',
  'engine',
  'workloads',
  'drain',
  'analyzers',
  'targets',
  'teardown',
  'render',
  'kube',
  'journal',
  'manifests',
  'dump',
  'execute',
  'run',
];

/** The folders that may touch the outside, each with the Node modules that it may import. All others are pure. */
const OUTSIDE = {
  kube: [
    'child_process',
    'crypto',
    'events',
    'fs',
    'https',
    'net',
    'os',
    'path',
    'readline',
    'stream',
    'stream/consumers',
    'timers/promises',
    'tls',
    'util',
    'zlib',
  ],
  journal: ['fs', 'fs/promises', 'os', 'path'],
  manifests: ['fs', 'path'],
  dump: ['fs', 'fs/promises', 'path', 'stream', 'stream/consumers', 'stream/promises', 'v8', 'zlib'],
  execute: [],
  run: ['util'],
};

/** The Node modules that only compute, and that a pure folder may import. */
const COMPUTING = { helm: ['zlib'] };

function rulesFor(layer, files = `src/${layer}/**`, ...more) {
  const closed = [...FOLDERS.slice(FOLDERS.indexOf(layer) + 1), 'cli'];
  const node = OUTSIDE[layer] ?? COMPUTING[layer] ?? [];
  // run/ and execute/ get the time from the clock that is passed to them.
  const hasNoClock = !OUTSIDE[layer] || layer === 'run' || layer === 'execute';
  const message = `src/${layer} may not touch this: see docs/architecture.md.`;
  const patterns = [
    { regex: `^(\\.\\./)+(${closed.join('|')})/`, message },
    { regex: `^node:(?!(${node.join('|')})$)`, message },
    ...more,
  ];
  const globals = ['console', 'fetch', ...(hasNoClock ? ['process', 'performance', 'setTimeout'] : [])];
  const clock = hasNoClock ? [{ object: 'Date', property: 'now', message: "Use the server's clock." }] : [];
  return {
    files: [files],
    rules: {
      'no-restricted-imports': ['error', { patterns }],
      'no-restricted-globals': ['error', ...globals],
      'no-restricted-properties': ['error', ...clock],
    },
  };
}

const layerRules = [
  ...FOLDERS.map((layer) => rulesFor(layer)),
  rulesFor('analyzers', 'src/analyzers/*/**', {
    regex: '^\\.\\./[^.]',
    message: 'An analyzer may not import another one.',
  }),
];

const causeCode = `Literal[value=/^(${Object.keys(CODES).join('|')})$/]`;
/** Outside the analyzers, what a cause code means is read from its entry in src/findings/codes.ts. */
const causeCodeRule = {
  files: ['src/**'],
  ignores: ['src/analyzers/**'],
  rules: {
    'no-restricted-syntax': [
      'error',
      {
        selector: `:matches(BinaryExpression, SwitchCase, MemberExpression[property.name="includes"] > ArrayExpression) > ${causeCode}`,
        message: 'Do not compare a cause code here. Give it a trait in src/findings/codes.ts.',
      },
    ],
  },
};

export default defineConfig(
  { ignores: ['build/'] },
  js.configs.recommended,
  { files: ['**/*.ts'], extends: [tseslint.configs.recommended] },
  {
    files: ['src/**/*.ts', 'scripts/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  { files: ['test/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  layerRules,
  causeCodeRule,
);
