// What a chart's templates can depend on, told from their text. Every doubt counts as a yes, which only costs a render.
import { apiVersionOf, gvkText, type Gvk } from "../k8s/objects.js";
import type { ChartFiles } from "./files.js";

export const ACTION = /\{\{[^]*?\}\}/g;
/** The API that `.Capabilities.APIVersions` is asked for, where that is written out. */
export const ASKED_API = /(?<=APIVersions\.Has\s+")[^"]+(?=")|(?<=\bhas\s+")[^"]+(?="\s+\S*APIVersions)/g;

const COMMENT = /^\{\{-?\s*\/\*[^]*\*\/\s*-?\}\}$/;
const CHANCE =
  /\b(rand(Alpha|AlphaNum|Ascii|Bytes|Int|Numeric)|gen(CA|PrivateKey|SelfSignedCert|SignedCert)\w*|uuidv4|now|htpasswd|bcrypt|shuffle|encryptAES)\b/;

export function isTemplate(path: string): boolean {
  return /(^|\/)(templates\/|values\.yaml$)/.test(path);
}

function actionsIn(texts: readonly (Buffer | string)[]): string {
  return texts
    .flatMap((text) => (text.includes("{{") && text.toString().match(ACTION)) || [])
    .filter((action) => !COMMENT.test(action))
    .join("\n");
}

export class Templates {
  private readonly actions: string;
  /** Unset where a template computes an API to ask for. */
  private readonly askedApis?: readonly string[];
  /** Has `undefined` for a kind that a template computes. */
  private readonly lookedUpKinds: readonly (string | undefined)[];

  constructor(files: ChartFiles, values: unknown) {
    const where = (isWanted: (path: string) => boolean): Buffer[] =>
      [...files].flatMap(([path, bytes]) => (isWanted(path) ? [bytes] : []));
    const own = actionsIn([...where(isTemplate), JSON.stringify(values ?? {})]);
    // `tpl` makes a template of any file that the chart reads.
    const rendersFiles = /\btpl\b/.test(own) && own.includes(".Files");
    this.actions = rendersFiles ? `${own}\n${actionsIn(where((path) => !isTemplate(path)))}` : own;
    const asked = this.actions.match(ASKED_API) ?? [];
    this.askedApis = asked.length === this.actions.split("APIVersions").length - 1 ? asked : undefined;
    this.lookedUpKinds = [...this.actions.matchAll(/\blookup\s+(?:"[^"]*"\s+"(\w+)")?/g)].map(([, kind]) => kind);
  }

  get mayGenerate(): boolean {
    return CHANCE.test(this.actions);
  }

  get looksUp(): boolean {
    return this.lookedUpKinds.length > 0;
  }

  mentions(text: string): boolean {
    return this.actions.includes(text);
  }

  mayAskFor(api: Gvk): boolean {
    return this.askedApis?.some((asked) => asked === apiVersionOf(api) || asked === gvkText(api)) ?? true;
  }

  mayLookUp({ kind }: Pick<Gvk, "kind">): boolean {
    return this.lookedUpKinds.some((each) => (each ?? kind) === kind);
  }
}
