/** Nothing was sent, and the form keeps what was typed. */
export class Conflict extends Error {
  /** Without `fields`, it is about the whole. */
  constructor(fields: string[], button: string) {
    const what = fields.map((field) => `“${field}”`).join(", ") || "this";
    super(`Somebody has changed ${what} since you began. To go on all the same, press ${button} again.`);
  }
}
