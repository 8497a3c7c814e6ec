// The parts of a compilation, from the server or from the snapshot. `parts.rs` says what each holds.

/**
 * @typedef {[number, number]} Span
 * @typedef {{name: string, text: string, arguments: string, input: string}} Draft
 * @typedef {{isa: string, registers: number | null, level: string}} Configuration
 * @typedef {{drafts: Draft[], configurations: Configuration[], machines: string[], answers?: Record<string, any>[]}} Data
 * @typedef {{text: string, depth: number, spans?: Span[], kind?: string, memory?: string, jumps?: number[], folded?: boolean}} Row
 * @typedef {{value: number, column: number, rows: [number, number]}} Bar
 * @typedef {{rows: Row[], bars?: Bar[], columns?: string[]}} Rows
 * @typedef {{messages: string, hasErrors: boolean, mistakes: Span[], registers: [number, number] | null}} Status
 * @typedef {{ending: string, hasFailed: boolean, output: string, counts: [string, string][]}} Run
 * @typedef {{name: string, steps: {name: string, purpose: string, change: string}[]}} Life
 * @typedef {{text: string, isKept: boolean, children: Tree[]}} Tree
 * @typedef {{rule: string, before: Tree, after: Tree | null, spans: Span[], touched: string[]}} Change
 * @typedef {{rows: Row[], rewrites: {shown: Change[], total: number}}} Step
 */

/** @returns {Promise<Data>} */
function unpackData() {
  const bytes = Uint8Array.from(atob(pick("#data", HTMLScriptElement).text), (unit) => unit.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

class Parts {
  /**
   * @param {{draft: Draft, configuration: Configuration, stamp: string}} version
   * @param {Record<string, any> | undefined} answers
   */
  constructor(version, answers) {
    this.version = version;
    this.answers = answers;
    /** @type {Map<string, Promise<any>>} */
    this.known = new Map();
    /** @type {{names: string[], answers: Promise<Record<string, any>>} | null} */
    this.batch = null;
  }

  /**
   * All that are asked for in one turn go in one request.
   * @param {string} name
   * @returns {Promise<any>}
   */
  get(name) {
    if (this.answers) return Promise.resolve(this.answers[name] ?? null);
    let part = this.known.get(name);
    if (!part) {
      this.batch ??= { names: [], answers: Promise.resolve().then(() => this.send()) };
      this.batch.names.push(name);
      part = this.batch.answers.then((answers) => answers[name]);
      this.known.set(name, part);
    }
    return part;
  }

  /** @returns {Promise<Record<string, any>>} */
  async send() {
    const body = JSON.stringify({ version: this.version, parts: this.batch?.names });
    this.batch = null;
    const response = await fetch("parts", { method: "POST", body }).catch(() => {
      throw new Error("error: the server has stopped. Your text is still here, and can be downloaded.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }
}
