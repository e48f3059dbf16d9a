// Which file of the source imports from which, within each crate.

/** Each path of a `use` tree, as a list of names. */
function flatten(tree) {
  const [, before, inside] = /^([^{]*)(?:\{(.*)\})?$/s.exec(tree.trim());
  if (inside === undefined) return [before.split(" as ")[0].split("::").filter((name) => name !== "self")];
  let depth = 0;
  const parts = inside.replace(/[{},]/g, (mark) => ((depth += "},{".indexOf(mark) - 1) === 0 && mark === "," ? "\0" : mark)).split("\0");
  return parts.filter((part) => part.trim()).flatMap((part) => flatten(before + part.trim()));
}

/**
 * For each file, the files whose items it imports. A re-export is followed to its home, and is no import itself.
 * @param {{ path: string, code: string }[]} sources
 */
export function importGraph(sources) {
  const modules = new Map(sources.map((file) => [file.path.replace(/(\/(mod|lib))?\.rs$/, ""), file]));

  function paths(module, prefix) {
    const trees = [...modules.get(module).code.matchAll(new RegExp(`^${prefix}use ([^;]*);`, "gm"))];
    const absolute = (names) => {
      if (names[0] === "crate") return [/^.*?src/.exec(module)[0], ...names.slice(1)].join("/");
      const ups = names.filter((name) => name === "super").length;
      if (ups > 0) return [...module.split("/").slice(0, -ups), ...names.slice(ups)].join("/");
      return modules.has(`${module}/${names[0]}`) ? [module, ...names].join("/") : [];
    };
    return trees.flatMap(([, tree]) => flatten(tree)).flatMap(absolute);
  }

  function home(path) {
    if (modules.has(path)) return path;
    const [, parent, name] = /^(.*)\/(.*)$/.exec(path);
    const passedOn = modules.has(parent) && paths(parent, "(?:pub )?").find((it) => it !== path && it.endsWith(`/${name}`));
    return home(passedOn || parent);
  }

  const homes = (module) => paths(module, "").map(home).filter((other) => other !== module);
  return new Map([...modules].map(([module, { path }]) => [path, new Set(homes(module).map((other) => modules.get(other).path))]));
}
