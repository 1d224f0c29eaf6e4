import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

const PURE = ['model', 'rules', 'controllers', 'teardown', 'plan', 'render'];

/** For each folder under src/: the other folders that it may import, and the Node modules. */
const LAYERS = {
  model: { folders: [], node: [] },
  controllers: { folders: ['model'], node: [] },
  plan: { folders: ['model', 'controllers'], node: [] },
  rules: { folders: ['model', 'controllers', 'plan'], node: [] },
  teardown: { folders: ['model', 'controllers', 'plan', 'rules'], node: [] },
  render: { folders: ['model'], node: [] },
  kube: {
    folders: ['model'],
    node: [
      'child_process',
      'crypto',
      'events',
      'fs',
      'http',
      'http2',
      'https',
      'net',
      'os',
      'path',
      'stream',
      'timers/promises',
      'tls',
      'zlib',
    ],
  },
  observe: { folders: ['model', 'kube'], node: [] },
  journal: { folders: ['model'], node: ['fs', 'fs/promises', 'os', 'path'] },
  manifests: { folders: ['model'], node: ['child_process', 'fs', 'path'] },
  execute: { folders: ['model', 'kube', 'journal'], node: ['timers/promises'] },
  run: { folders: [...PURE, 'kube', 'observe', 'journal', 'execute'], node: ['timers/promises', 'util'] },
};

const layerRules = Object.entries(LAYERS).map(([layer, { folders, node }]) => {
  const closed = ['cli', ...Object.keys(LAYERS)].filter((other) => other !== layer && !folders.includes(other));
  const message = `src/${layer} may not touch this: see docs/architecture.md.`;
  const patterns = [
    { regex: `^(\\.\\./)+(${closed.join('|')})/`, message },
    { regex: `^node:(?!(${node.join('|')})$)`, message },
  ];
  const globals = ['console', 'fetch', ...(PURE.includes(layer) ? ['process', 'performance', 'setTimeout'] : [])];
  const clock = PURE.includes(layer) ? [{ object: 'Date', property: 'now', message: "Use the server's clock." }] : [];
  return {
    files: [`src/${layer}/**`],
    rules: {
      'no-restricted-imports': ['error', { patterns }],
      'no-restricted-globals': ['error', ...globals],
      'no-restricted-properties': ['error', ...clock],
    },
  };
});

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
);
