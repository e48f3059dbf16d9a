// An archive for each platform, and the installers that fetch them.

import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { ROOT, filled, programName, run, sha256, stage } from "./project.mjs";

/** @import { Build, Release } from "./project.mjs" */

/** @param {Release} release */
export function packArchives(release) {
  const archives = release.builds.map((build) => ({ ...build, ...archive(release, build) }));
  const common = { VERSION: release.crate.version, DOWNLOADS: release.downloads };

  const rows = archives.filter(({ uname }) => uname).map(({ uname, name, sum }) => `${uname}:${name}:${sum}`);
  if (rows.length) {
    writeFileSync(join(release.out, "install.sh"), filled("install.sh", { ...common, ARCHIVES: rows.join("\n") }), { mode: 0o755 });
  }
  const windows = archives.find(({ os }) => os === "win32");
  if (windows) {
    writeFileSync(join(release.out, "install.ps1"), filled("install.ps1", { ...common, ARCHIVE: windows.name, SUM: windows.sum }));
  }
}

/** @param {Release} release @param {Build} build */
function archive(release, build) {
  const stem = `chaingate-${build.target}`;
  const folder = stage(release, stem, { [programName(build)]: build.binary });
  for (const page of ["README.md", "CHANGELOG.md"]) copyFileSync(join(ROOT, page), join(folder, page));

  const name = build.os === "win32" ? `${stem}.zip` : `${stem}.tar.gz`;
  const path = join(release.out, name);
  if (build.os === "win32") run("zip", ["-qrX", path, "."], folder);
  else run("tar", ["--owner=0", "--group=0", "--numeric-owner", "-czf", path, stem], release.scratch);
  return { name, sum: sha256(path) };
}
