// A machine of its own for the service: private mounts and processes, in which real users are made and root installs.
// Nothing outside it changes, and all in it ends with the test. It shares this machine's loopback and /tmp.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createInterface } from "node:readline";

import { launch, launchOnTerminal } from "./command.mjs";
import { runWatched, spawnWatched } from "./leaks.mjs";
import { BINARY } from "./sandbox.mjs";
import { scratchEnvironment } from "./scratch.mjs";

export const AS_ROOT = process.getuid() === 0 ? [] : ["sudo", "-n"];
const PATH = "/run/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/** Where `cargo install` leaves it, and so the agent's own. */
export const OWN_BINARY = "/home/agent/.cargo/bin/chaingate";

/** Does for a unit what systemd.exec(5) says of its user, folders and umask, and restarts it. It confines nothing. */
const SYSTEMCTL = String.raw`#!/bin/bash -e
[ "$1" = restart ] || [ "$1" = stop ] || exit 0
setting() { sed -n "s/^$1=//p" /etc/systemd/system/chaingate.service; }
user=$(setting User)
if [ -e /run/unit.pid ]; then
  kill -- "-$(cat /run/unit.pid)"
  rm /run/unit.pid
  while pgrep -u "$user" -r R,S,D >/dev/null; do sleep 0.05; done
fi
rm -rf "/run/$(setting RuntimeDirectory)"
[ "$1" = restart ] || exit 0
install -d -o "$user" -m 755 "/run/$(setting RuntimeDirectory)"
umask "$(setting UMask)"
cd /
setsid sh -c 'echo $$ >/run/unit.pid; while :; do $0; sleep $1; done' \
  "setpriv --reuid $user --regid $user --init-groups --no-new-privs --reset-env $(setting ExecStart)" "$(setting RestartSec)" </dev/null >>/run/unit.log 2>&1 &
`;

const BOOT = String.raw`set -e
read -r outer _ </proc/self/stat
exec 3<"$1"
mount -t proc proc /proc
for folder in /run /home /var/log /usr/local/bin; do mount -t tmpfs -o mode=755 tmpfs "$folder"; done
for folder in /etc /var/lib; do
  mkdir -p "/run/layers$folder/upper" "/run/layers$folder/work"
  mount -t overlay overlay -o "lowerdir=$folder,upperdir=/run/layers$folder/upper,workdir=/run/layers$folder/work" "$folder"
done
mkdir /run/bin
printf %s "$2" >/run/bin/systemctl
useradd --create-home agent
useradd --create-home stranger
mkdir -p /home/agent/.cargo/bin
cat <&3 >${OWN_BINARY}
chmod 755 /run/bin/systemctl ${OWN_BINARY}
chown -R agent: /home/agent
echo "$outer"
read -r _`;

export async function startMachine(t) {
  const words = [...AS_ROOT, "unshare", "--mount", "--pid", "--fork", "env", `PATH=${PATH}`, "sh", "-c", BOOT, "boot", process.env.CHAINGATE_UNCAPPED ?? BINARY, SYSTEMCTL];
  const first = spawnWatched(words[0], words.slice(1), { env: { PATH } });
  first.stderr.pipe(process.stderr);
  t.after(() => first.stdin.end());
  const lines = createInterface({ input: first.stdout });
  const [pid] = await Promise.race([once(lines, "line"), once(lines, "close")]);
  assert.ok(pid, "This test makes users in a mount namespace of its own. Run it as root, or with passwordless sudo.");

  /** The words that go before a command of `user`'s. */
  const as = (user, variables = {}) => [
    ...AS_ROOT, "nsenter", "--target", pid, "--mount", "--pid", "setpriv", "--reuid", user, "--regid", user, "--init-groups", "--reset-env",
    "env", `PATH=${PATH}`, ...Object.entries(variables).map((it) => it.join("=")),
  ];

  /** Gives `{ status, output }` of a shell line. It blocks, so the line must need no server of the test's. */
  function shell(user, line, input) {
    const [command, ...rest] = as(user);
    return runWatched(command, [...rest, "sh", "-c", line], { input, timeout: 30_000 });
  }

  return {
    as,
    shell,

    /** Gives the output of a line that must succeed. */
    must(user, line, input) {
      const { status, output } = shell(user, line, input);
      assert.equal(status, 0, output);
      return output;
    },

    /** Resolves as `run` does. `words` begin with the program. */
    run(user, words, variables) {
      const { child, finished } = launch(t, words, scratchEnvironment(t), as(user, variables));
      child.stdin.end();
      return finished;
    },

    onTerminal: (user, words, variables) => launchOnTerminal(t, words, scratchEnvironment(t), as(user, variables)),
  };
}
