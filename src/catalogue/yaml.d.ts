/** The bundler and the tests parse these files ahead of time. A unit test checks them against the schema. */
declare module '*.yaml' {
  const content: unknown;
  export default content;
}
