// What the TypeScript compiler makes of the files listed, as JSON, on standard input: [path, line, name or target].

import { readFileSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import ts from "typescript";

type Fact = [string, number, string];

function parse(path: string): ts.SourceFile {
  return ts.createSourceFile(path, readFileSync(path, "utf8"), ts.ScriptTarget.Latest);
}

function lineOf(file: ts.SourceFile, node: ts.Node): number {
  return file.getLineAndCharacterOfPosition(node.getStart(file)).line + 1;
}

function definitions(path: string): Fact[] {
  const file = parse(path);
  const declared = file.statements.flatMap((statement): readonly ts.Node[] =>
    ts.isVariableStatement(statement) ? statement.declarationList.declarations : [statement],
  );
  return declared.flatMap((node): Fact[] => {
    const { name } = node as ts.NamedDeclaration;
    const isAlias = ts.isImportEqualsDeclaration(node) || ts.isNamespaceExportDeclaration(node);
    const isGlobal = node.flags & ts.NodeFlags.GlobalAugmentation;
    return name && ts.isIdentifier(name) && !isAlias && !isGlobal ? [[path, lineOf(file, name), name.text]] : [];
  });
}

function specifierOf(node: ts.Node): ts.Node | undefined {
  if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) return node.moduleSpecifier;
  if (ts.isExternalModuleReference(node)) return node.expression;
  if (ts.isImportTypeNode(node) && ts.isLiteralTypeNode(node.argument)) return node.argument.literal;
  if (!ts.isCallExpression(node)) return undefined;
  const isRequire = ts.isIdentifier(node.expression) && node.expression.text === "require";
  return isRequire || node.expression.kind === ts.SyntaxKind.ImportKeyword ? node.arguments[0] : undefined;
}

const optionsByConfig = new Map<string, ts.CompilerOptions>();

function optionsFor(path: string): ts.CompilerOptions {
  const config = ts.findConfigFile(dirname(resolve(path)), ts.sys.fileExists) ?? "";
  const host = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: () => {} };
  const options = optionsByConfig.get(config) ?? ts.getParsedCommandLineOfConfigFile(config, {}, host)?.options ?? {};
  optionsByConfig.set(config, options);
  const { Bundler } = ts.ModuleResolutionKind;
  return { ...options, module: ts.ModuleKind.Preserve, moduleResolution: Bundler, allowJs: true, resolveJsonModule: true };
}

function imports(path: string): Fact[] {
  const [file, options, found] = [parse(path), optionsFor(path), [] as Fact[]];
  const visit = (node: ts.Node): void => {
    const specifier = specifierOf(node);
    if (specifier && ts.isStringLiteral(specifier)) {
      const target = ts.resolveModuleName(specifier.text, resolve(path), options, ts.sys).resolvedModule;
      const inside = target && relative(".", target.resolvedFileName);
      if (inside && !inside.startsWith("..")) found.push([path, lineOf(file, specifier), inside]);
    }
    ts.forEachChild(node, visit);
  };
  visit(file);
  return found;
}

const paths = JSON.parse(readFileSync(0, "utf8")) as string[];
console.log(JSON.stringify(paths.flatMap(process.argv[2] === "imports" ? imports : definitions)));
