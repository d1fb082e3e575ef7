/** Something a user should mend. Each folder has a table of the reason codes that it uses. */
export type Problem<Reason extends string = string> = {
  readonly severity: 'error' | 'warning';
  /** Stable and in UpperCamelCase: scripts and alerts match on it. */
  readonly reason: Reason;
  /** For people. It is made from the fields below, and nothing reads it. A program's own Mapper may give only this. */
  readonly message: string;
  /** The object at fault, where that is not the route: `Gateway/infra/public`. */
  readonly subject?: string;
  /** The one host of the route that it concerns. Absent when it concerns several. */
  readonly host?: string;
  readonly values?: Readonly<Record<string, ProblemValue | undefined>>;
};

type ProblemValue = string | number | readonly string[];

/** By reason code, its severity and its message with `{names}` for the values. `Code.word` is a further wording of `Code`. */
export type Wordings = Readonly<Record<string, readonly [Problem['severity'], string]>>;

type NamesIn<Text> = Text extends `${string}{${infer Name}}${infer Rest}` ? Name | NamesIn<Rest> : never;
type ReasonOf<Key> = Key extends `${infer Reason}.${string}` ? Reason : Key & string;
type ValuesFor<Text> = Record<NamesIn<Text>, ProblemValue> & Pick<Problem, 'subject' | 'host'>;

/** `subject` and `host` may be given whether or not the wording has them. */
export type ProblemMaker<Table extends Wordings> = <Key extends keyof Table & string>(
  key: Key,
  given: ValuesFor<Table[Key][1]>,
) => Problem<ReasonOf<Key>>;

export function problemsFrom<const Table extends Wordings>(table: Table): ProblemMaker<Table> {
  // A lost site gives every host a problem, so each wording is taken apart once. Every other part is a value's name.
  const parsed = new Map<string, { readonly reason: string; readonly parts: readonly string[] }>();
  return (key, given) => {
    const [severity, wording] = table[key] as Table[typeof key];
    const known = parsed.get(key) ?? { reason: key.replace(/\..*/, ''), parts: wording.split(/\{(\w+)\}/) };
    parsed.set(key, known);
    const { subject, host, ...values } = given;
    const message = known.parts.map((part, at) => (at % 2 ? textOf(given[part as keyof typeof given]) : part)).join('');
    const reason = known.reason as ReasonOf<typeof key>;
    return { severity, reason, message, ...(subject && { subject }), ...(host && { host }), values };
  };
}

function textOf(value: unknown): string {
  return Array.isArray(value) ? value.join(', ') : String(value ?? '');
}
