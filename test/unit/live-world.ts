import { writeFindings, writeNotices } from '../../src/render/findings.ts';
import { Page } from '../../src/render/page.ts';
import { writesIn } from '../../src/steps/step.ts';
import { namespace, object } from '../harness/objects.ts';
import { diagnoseFixture } from './failed-reads.ts';
import type { Fixture } from './fixture.ts';
import { ago, type World } from './snapshot.ts';

/** An object in the namespace team that was created an hour ago. */
export const old = (apiVersion: string, kind: string, name: string, rest: any = {}) =>
  object(apiVersion, kind, 'team', name, [], { ...rest, metadata: { creationTimestamp: ago(3600), ...rest.metadata } });

export const clusterWide = (apiVersion: string, kind: string, name: string, rest: any = {}) =>
  old(apiVersion, kind, name, { ...rest, metadata: { ...rest.metadata, namespace: undefined } });

function run(objects: any[], fixture: Partial<Fixture>, world: Partial<World>) {
  const { results, notices, causes, plan, report } = diagnoseFixture({
    selection: undefined,
    ...fixture,
    world: {
      ...world,
      objects: [namespace('team', [], { metadata: { labels: { 'kubernetes.io/metadata.name': 'team' } } }), ...objects],
    },
  });
  const page = new Page({ width: 10_000, colour: false });
  writeFindings(page, results, causes);
  writeNotices(page, notices);
  return {
    report,
    found: causes.map(({ code, subject }) => `${code} ${subject.name}`),
    fixes: causes.flatMap(({ fixes = [] }) => fixes.map(({ action, risk }) => `${action} ${risk}`)),
    notices: notices.map(({ code }) => code),
    writes: writesIn(plan),
    text: page.toString().replace(/\s+/g, ' '),
  };
}

export const scanOf = (objects: any[], selection = {}, world: Partial<World> = {}, options = {}) =>
  run(
    objects,
    { selection: { of: 'cluster', fallback: 'team', ...selection }, context: { mode: 'scan' }, options },
    world,
  );

/** `target` is TYPE/NAME. */
export function named(objects: any[], target: string, options = {}, world: Partial<World> = {}, rest = {}) {
  const [type, name] = target.split('/');
  return run(
    objects,
    { selection: { of: 'objects', namespace: 'team', objects: [{ type, name }] }, options, ...rest },
    world,
  );
}
