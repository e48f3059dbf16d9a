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
 * For each file, the files whose items it imports or names. A re-export is followed to its home, and is no import itself.
 * @param {{ path: string, code: string }[]} sources
 */
export function importGraph(sources) {
  const modules = new Map(sources.map((file) => [file.path.replace(/(\/(mod|lib))?\.rs$/, ""), file]));

  function paths(module, prefix) {
    const { code } = modules.get(module);
    const trees = [...code.matchAll(new RegExp(`^${prefix}use ([^;]*);`, "gm"))].map(([, tree]) => tree);
    const inline = code.replace(/^ *(pub(\(\w+\))? )?use [^;]*;|\/\/.*/gm, "").match(/(?<![\w:])[a-z_\d]+(::\w+)+/g) ?? [];
    const absolute = (names) => {
      if (names[0] === "crate") return [/^.*?src/.exec(module)[0], ...names.slice(1)].join("/");
      const ups = names.filter((name) => name === "super").length;
      if (ups > 0) return [...module.split("/").slice(0, -ups), ...names.slice(ups)].join("/");
      return modules.has(`${module}/${names[0]}`) ? [module, ...names].join("/") : [];
    };
    return [...trees, ...(prefix ? [] : inline)].flatMap(flatten).flatMap(absolute);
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

/**
 * The same between the modules that share a parent, where a folder stands for all that is in it.
 * @param {Map<string, Set<string>>} files
 */
export function siblingGraph(files) {
  const graph = new Map();
  const names = (path) => path.replace(/(\/(mod|lib))?\.rs$/, "").split("/");
  for (const [from, imported] of files) {
    for (const pair of [...imported].map((to) => [names(from), names(to)])) {
      const fork = pair[0].findIndex((name, at) => name !== pair[1][at]);
      if (fork < 0 || fork === pair[1].length) continue;
      const [one, other] = pair.map((path) => path.slice(0, fork + 1).join("/"));
      graph.set(one, (graph.get(one) ?? new Set()).add(other));
    }
  }
  return graph;
}
