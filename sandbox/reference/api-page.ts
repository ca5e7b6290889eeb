// docs/api.md, from the published declarations: a line for each option, with the first paragraph of its comment.
import ts from "typescript";
import { OlmError } from "../../provider/common/errors.js";
import { page } from "./pages.js";

/** What users look up, in the page's order. The other exports only give these their types. */
const OPTIONS = [
  ...["Extension", "BundleArgs", "ExtensionArgs", "PatchArgs", "PrerequisiteArgs", "ReadinessSignals"],
  ...["Catalog", "CatalogArgs", "RegistryOptions", "VerifyOptions", "CatalogVerifyOptions"],
  ...["ExtensionSet", "ExtensionSetArgs", "MemberArgs", "Operand", "OperandArgs", "WaitFor", "Expectation"],
  ...["fromYaml", "FromYamlArgs", "Manifests", "render", "RenderArgs"],
  ...["allowedRegistries", "noRiskyRbac", "noNewPermissions", "podSecurity", "PermissionExceptions"],
];

/** Values that users only read, whose fields are listed by name. */
const RESULTS = ["Review", "ExtensionReport", "Messages"];

type Declaration = ts.ClassDeclaration | ts.InterfaceDeclaration | ts.FunctionDeclaration;
type Member = ts.ClassElement | ts.TypeElement;

function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

function summaryOf(node: ts.Node): string {
  const comment = ts.getJSDocCommentsAndTags(node).find(ts.isJSDoc)?.comment;
  const [summary = ""] = (ts.getTextOfJSDocComment(comment) ?? "").split("\n\n");
  const fallback = ts.getJSDocTags(node).find(({ tagName }) => tagName.text === "defaultValue")?.comment;
  const value = ts.getTextOfJSDocComment(fallback)?.replace(/^[A-Z](?![A-Z])/, (first) => first.toLowerCase());
  return oneLine(value ? `${summary} Default: ${value}.` : summary);
}

/** A type as its value is written: without `Input` and `Output`, and an object by its keys. */
function typeText(type: ts.TypeNode): string {
  if (ts.isParenthesizedTypeNode(type) || ts.isTypeOperatorNode(type)) return typeText(type.type);
  if (ts.isUnionTypeNode(type))
    return type.types
      .map(typeText)
      .filter((text) => text !== "undefined")
      .join("|");
  if (ts.isIntersectionTypeNode(type)) return type.types.map(typeText).join("&");
  if (ts.isFunctionTypeNode(type)) return "function";
  if (ts.isTypeLiteralNode(type)) return `{${type.members.map(nameOf).join(", ")}}`;
  if (ts.isArrayTypeNode(type)) return `${typeText(type.elementType).replace(/.*\|.*/, "($&)")}[]`;
  if (!ts.isTypeReferenceNode(type) || !type.typeArguments) return oneLine(type.getText());
  const name = type.typeName.getText().replace("pulumi.", "");
  const [first = ""] = type.typeArguments.map(typeText);
  if (["Input", "DeepInput", "Output", "Readonly", "Omit"].includes(name)) return first;
  return name === "Record" ? "map" : name;
}

function nameOf(member: Member): string {
  return member.name?.getText() ?? "";
}

function signatureOf({ name, parameters }: ts.FunctionDeclaration | ts.MethodDeclaration): string {
  const names = parameters.map((parameter) => `${parameter.name.getText()}${parameter.questionToken ? "?" : ""}`);
  return `\`${name?.getText()}(${names.join(", ")})\``;
}

function membersOf(declaration: Declaration): Member[] {
  const members: readonly Member[] = ts.isFunctionDeclaration(declaration) ? [] : declaration.members;
  const isInternal = (member: Member): boolean =>
    ts.getJSDocTags(member).some((tag) => tag.tagName.text === "internal");
  const isPrivate = (member: Member): boolean => (ts.getCombinedModifierFlags(member) & ts.ModifierFlags.Private) !== 0;
  return members.filter((member) => /^\w/.test(nameOf(member)) && !isInternal(member) && !isPrivate(member));
}

function interfaceOf({ parent }: Member): string {
  return ts.isInterfaceDeclaration(parent) ? parent.name.text : "";
}

function labelOf(member: Member): string {
  if (ts.isMethodDeclaration(member)) return signatureOf(member);
  const type = ts.isPropertySignature(member) || ts.isPropertyDeclaration(member) ? member.type : undefined;
  const required = ts.isPropertySignature(member) && !member.questionToken && /Args$/.test(interfaceOf(member));
  return `**${nameOf(member)}**${type ? ` (\`${typeText(type)}\`${required ? ", required" : ""})` : ""}`;
}

function introOf(declaration: Declaration): string {
  const summary = summaryOf(declaration);
  if (ts.isFunctionDeclaration(declaration)) return `${signatureOf(declaration)}: ${summary}`;
  if (ts.isClassDeclaration(declaration)) return `${summary} It takes \`${declaration.name?.text}Args\`, and gives:`;
  const bases = declaration.heritageClauses?.[0]?.getText().match(/\w+/g) ?? [];
  const base = bases.find((name) => [...OPTIONS, ...RESULTS].includes(name));
  return base ? `${summary} It extends [${base}](#${base.toLowerCase()}).`.trim() : summary;
}

export function apiPage(declarations: string): string {
  const { statements } = ts.createSourceFile("index.d.ts", declarations, ts.ScriptTarget.Latest, true);
  const declared = statements.filter(
    (node) => ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node) || ts.isFunctionDeclaration(node),
  );
  const anchors = new Set([...OPTIONS, ...RESULTS].map((name) => name.toLowerCase()));

  /** The first option of a name gets the anchor. */
  function line(member: Member): string {
    const id = nameOf(member).toLowerCase();
    const isAnchored = !anchors.has(id) && !ts.isPropertyDeclaration(member);
    if (isAnchored) anchors.add(id);
    const summary = summaryOf(member);
    return `- ${isAnchored ? `<a id="${id}"></a>` : ""}${labelOf(member)}${summary && `: ${summary}`}`;
  }

  function section(name: string): string[] {
    const declaration = declared.find((node) => node.name?.text === name);
    if (!declaration) throw new OlmError(`components/index.ts exports no class, interface or function ${name}.`);
    const members = membersOf(declaration);
    const body = RESULTS.includes(name)
      ? `Fields: ${members.map((member) => `\`${nameOf(member)}\``).join(", ")}.`
      : members.map(line).join("\n");
    return [`${ts.isInterfaceDeclaration(declaration) ? "###" : "##"} ${name}`, introOf(declaration), body];
  }

  return page(
    "the doc comments of what components/index.ts exports",
    "# Options and outputs",
    "An option may be an `Output`, unless it is a function or its section says otherwise. Your editor shows the edge " +
      "cases of each, and every other type, from [the declarations](../api/index.d.ts).",
    ...OPTIONS.flatMap(section).filter(Boolean),
    "## What a policy and the report get",
    ...RESULTS.flatMap(section).filter(Boolean),
  );
}
