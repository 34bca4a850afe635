// Each method of the project in the current folder, with the lines that use it by TypeScript 5's language service, as JSON.

import { relative } from "node:path";
import ts from "typescript";

interface Method {
  name: string;
  at: string;
  uses: [string, number][];
}

const config: unknown = ts.readConfigFile("tsconfig.json", (path) => ts.sys.readFile(path)).config;
const { fileNames, options } = ts.parseJsonConfigFileContent(config, ts.sys, process.cwd());
const service = ts.createLanguageService({
  getScriptFileNames: () => fileNames,
  getScriptVersion: () => "1",
  getScriptSnapshot: (path) => (ts.sys.fileExists(path) ? ts.ScriptSnapshot.fromString(ts.sys.readFile(path) ?? "") : undefined),
  getCurrentDirectory: () => process.cwd(),
  getCompilationSettings: () => options,
  getDefaultLibFileName: (settings) => ts.getDefaultLibFilePath(settings),
  fileExists: (path) => ts.sys.fileExists(path),
  readFile: (path) => ts.sys.readFile(path),
});
const files = new Map(fileNames.map((path) => [path, service.getProgram()?.getSourceFile(path)]));

// The service counts an override, or the member of an interface, as a reference. Those are definitions.
const declared = new Set<string>();
const declaredMethods: [ts.SourceFile, ts.Identifier][] = [];
for (const file of files.values()) {
  const visit = (node: ts.Node): void => {
    if (file && (ts.isClassElement(node) || ts.isTypeElement(node)) && node.name && ts.isIdentifier(node.name)) {
      declared.add([file.fileName, node.name.getStart(file)].join(":"));
      if (ts.isMethodDeclaration(node) && ts.isClassLike(node.parent) && node.body) declaredMethods.push([file, node.name]);
    }
    ts.forEachChild(node, visit);
  };
  if (file) visit(file);
}

function method(file: ts.SourceFile, name: ts.Identifier): Method {
  const { line, character } = file.getLineAndCharacterOfPosition(name.getStart(file));
  const uses: Method["uses"] = [];
  for (const symbol of service.findReferences(file.fileName, name.getStart(file)) ?? []) {
    for (const { fileName, textSpan } of symbol.references) {
      const where = files.get(fileName)?.getLineAndCharacterOfPosition(textSpan.start);
      if (where && !declared.has([fileName, textSpan.start].join(":"))) uses.push([relative(".", fileName), where.line + 1]);
    }
  }
  return { name: name.text, at: [relative(".", file.fileName), line + 1, character + 1].join(":"), uses };
}

console.log(JSON.stringify(declaredMethods.map(([file, name]) => method(file, name))));
