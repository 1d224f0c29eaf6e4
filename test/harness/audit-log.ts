import { closeSync, fstatSync, openSync, readSync } from 'node:fs';

/** The events in an API server's audit log. Each line is parsed once, however often a test asks. */
export class AuditLog {
  private readonly file: string;
  private readonly parsed: any[] = [];
  private offset = 0;

  constructor(file: string) {
    this.file = file;
  }

  events(): readonly any[] {
    const descriptor = openSync(this.file, 'r');
    const added = Buffer.alloc(fstatSync(descriptor).size - this.offset);
    readSync(descriptor, added, { position: this.offset });
    closeSync(descriptor);
    // The server may be in the middle of a line.
    const end = added.lastIndexOf('\n') + 1;
    this.offset += end;
    for (const line of added.toString('utf8', 0, end).split('\n')) if (line) this.parsed.push(JSON.parse(line));
    return this.parsed;
  }
}
