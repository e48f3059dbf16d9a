use candid::Principal;

use super::folder::{folder_of, without};
use crate::config::project::dfx::Shared;
use crate::config::project::{Files, Project, Wanted};

/// What each of `given` lists. `#1` to `#9` stand for ids. A word is a network, `-e` and a word an
/// environment, and `in` and a word the folder.
fn check(files: &[(&str, &str)], given: &[&str]) -> String {
    let ids = (1..=9).map(|at| (format!("#{at}"), Principal::from_slice(&[at]).to_text()));
    let ids = Vec::from_iter(ids);
    let filled = |text: &str| {
        ids.iter()
            .fold(text.to_owned(), |text, it| text.replace(&it.0, &it.1))
    };
    let texts = Vec::from_iter(files.iter().map(|it| filled(it.1)));
    let folder = folder_of(&Vec::from_iter(
        files.iter().zip(&texts).map(|(it, text)| (it.0, &**text)),
    ));
    let row = |given: &&str| {
        let (mut wanted, mut path) = (Wanted::default(), folder.path().to_owned());
        let mut words = given.split_whitespace();
        while let Some(word) = words.next() {
            match word {
                "-e" => wanted.environment = words.next().map(str::to_owned),
                "in" => path.extend(words.next()),
                _ => wanted.network = Some(word.to_owned()),
            }
        }
        let files = Files::default();
        let mut project = Project::open(&path, &files).unwrap();
        project.dfx = Shared {
            networks: Some(folder.path().join("user/networks.json")),
            data: Some(folder.path().join("user")),
        };
        let outcome = project.choose(&wanted).map(|chosen| {
            let canisters = chosen.canisters(&files).into_iter();
            let canisters = canisters.map(|it| format!(" {}=#{}", it.name, it.id.as_slice()[0]));
            format!(
                "{}{}",
                chosen.network.unwrap().endpoint(),
                String::from_iter(canisters)
            )
        });
        let outcome = outcome.unwrap_or_else(|error| format!("refused: {error}"));
        format!(
            "[{given}] {outcome}\n{}",
            files.warnings().replace(". \"", ".\n\"")
        )
        .trim_end()
        .to_owned()
    };
    without(&folder, &Vec::from_iter(given.iter().map(row)).join("\n"))
}

const RUNNING: (&str, &str) = (
    ".icp/cache/networks/local/descriptor.json",
    r#"{"gateway": {"port": 8001, "ip": "0.0.0.0"}}"#,
);

#[test]
fn the_environments_of_icp() {
    let manifest = "
networks:
  - {name: near, mode: connected, api-url: 'http://localhost:9000', root-key: fetch}
  - {name: far, mode: connected, url: 'https://far.example/secret', root-key: fetch}
  - {name: edge, mode: connected, url: 'https://edge.example', root-key: mainnet}
  - networks/second.yaml
environments:
  - {name: dev}
  - {name: staging, network: ic}
  - {name: bordering, network: edge}
  - {name: test, network: near}
  - {name: remote, network: far}
  - environments/stopped.yaml";
    let files = [
        ("icp.yaml", manifest),
        ("networks/second.yaml", "name: second\nmode: managed"),
        (
            "environments/stopped.yaml",
            "name: stopped\nnetwork: second",
        ),
        RUNNING,
        (
            ".icp/cache/mappings/local.ids.json",
            r##"{"app": "#1", "vendor/mail:app": "#2"}"##,
        ),
        (".icp/cache/mappings/dev.ids.json", r##"{"app": "#3"}"##),
        (".icp/cache/mappings/stopped.ids.json", r##"{"app": "#4"}"##),
        (".icp/data/mappings/ic.ids.json", r##"{"app": "#5"}"##),
        (".icp/data/mappings/staging.ids.json", r##"{"app": "#6"}"##),
        (
            ".icp/data/mappings/bordering.ids.json",
            r##"{"app": "#7"}"##,
        ),
        (".icp/data/mappings/test.ids.json", r##"{"app": "#8"}"##),
        (".icp/data/mappings/remote.ids.json", r##"{"app": "#9"}"##),
    ];
    let given = [
        "",
        "-e dev",
        "ic",
        "staging",
        "-e staging ic",
        "-e bordering",
        "near",
        "-e stopped",
        "http://127.0.0.1:9000",
        "http://127.0.0.1:7",
        "remote",
        "-e remote http://127.0.0.1:7",
        "-e dev ic",
        "-e staging local",
        "-e nothing",
        "nothing",
    ];
    insta::assert_snapshot!(check(&files, &given));
}

#[test]
fn what_is_called_local_never_leaves_this_machine() {
    let ids = (".icp/data/mappings/local.ids.json", r##"{"app": "#1"}"##);
    let rows = [
        ("icp.yaml", "environments: [{name: local, network: ic}]"),
        (
            "icp.yaml",
            "networks: [{name: local, mode: connected, url: 'https://far.example'}]",
        ),
        (
            "dfx.json",
            r#"{"networks": {"local": {"providers": ["https://icp0.io"]}}}"#,
        ),
        (
            "dfx.json",
            r#"{"networks": {"local": {"bind": "far.example:80"}}}"#,
        ),
        (
            "dfx.json",
            r#"{"networks": {"local": {"bind": "127.0.0.1@far.example:80"}}}"#,
        ),
    ];
    for manifest in rows {
        let outcome = check(&[manifest, ids], &["", "local", "-e local"]);
        let starts = [
            "[] 127.0.0.1:0\n",
            "[local] 127.0.0.1:0\n",
            "[-e local] refused",
        ];
        assert!(starts.iter().all(|it| outcome.contains(it)), "{outcome}");
    }
}

#[test]
fn the_networks_of_dfx() {
    let manifest = r##"{
        "canisters": {
            "app": {"type": "motoko"},
            "pulled": {"type": "pull", "id": "#2"},
            "ledger": {"remote": {"id": {"ic": "#3", "__default": "#4"}}}
        },
        "networks": {
            "staging": {"providers": ["https://icp0.io"]},
            "own": {"bind": "[::]:0"},
            "far": {"providers": ["https://far.example"]}
        }
    }"##;
    let files = [
        ("dfx.json", manifest),
        (
            "user/networks.json",
            r#"{"local": {"bind": "0.0.0.0:8080"}, "other": {"type": "persistent"}}"#,
        ),
        ("user/network/other/webserver-port", "4000\n"),
        (".dfx/network/own/webserver-port", "5000"),
        (
            ".dfx/local/canister_ids.json",
            r##"{"__Candid_UI": {"local": "#9"}, "app": {"local": "#1"}}"##,
        ),
        (
            ".dfx/playground/canister_ids.json",
            r##"{"app": {"playground": "#8"}}"##,
        ),
        (
            ".dfx/http___127_0_0_1_7/canister_ids.json",
            r##"{"app": {"http___127_0_0_1_7": "#9"}}"##,
        ),
        (
            "canister_ids.json",
            r##"{"app": {"ic": "#5", "staging": "#6", "other": "#7"}}"##,
        ),
    ];
    let given = [
        "",
        "ic",
        "staging",
        "own",
        "other",
        "playground",
        "far",
        "http://127.0.0.1:7",
    ];
    insta::assert_snapshot!(check(&files, &given));
}

#[test]
fn an_odd_entry_costs_only_itself() {
    let long = "a_canister_with_a_name_of_40_characters_";
    let ids = format!(
        r##"{{"a-b": "#1", "a_b": "#2", "a.b": "#3", "{long}": "#4", "{long}2": "#5", "转账": "#6", "bad": "x\u001b", "worse": 7}}"##
    );
    let files = [
        (
            "icp.yaml",
            "environments: [{name: ../up}, {name: lost, network: none}, gone.yaml, {name: torn}]",
        ),
        RUNNING,
        (".icp/cache/mappings/local.ids.json", &ids),
        (".icp/cache/mappings/torn.ids.json", r#"{"ap"#),
    ];
    insta::assert_snapshot!(check(&files, &[""]));
}

#[test]
fn the_ids_are_found_where_the_tool_keeps_them() {
    let ids = r##"{"app": "#1"}"##;
    let local = (".icp/cache/mappings/local.ids.json", ids);
    let only_test = "networks: [{name: near, mode: connected, url: 'http://127.0.0.1:9000'}]
environments: [{name: test, network: near}]";
    let rows: [(&[_], _, _); 5] = [
        (
            &[("icp.yaml", "a: ["), RUNNING, local],
            "",
            "127.0.0.1:8001 app=#1",
        ),
        (
            &[
                ("icp.yaml", only_test),
                (".icp/data/mappings/test.ids.json", ids),
            ],
            "",
            "127.0.0.1:9000 app=#1",
        ),
        (
            &[
                ("icp.yaml", "dependencies: [{name: a, path: ./a}]"),
                (
                    "a/icp.yaml",
                    "dependencies: [{name: b, path: ../b}, {name: up, path: ..}]",
                ),
                ("b/icp.yaml", ""),
                RUNNING,
                local,
            ],
            "in b",
            "127.0.0.1:8001 app=#1",
        ),
        (
            &[
                ("icp.yaml", ""),
                local,
                ("dfx.json", "{}"),
                ("canister_ids.json", r##"{"app": {"ic": "#2"}}"##),
            ],
            "ic",
            "icp-api.io app=#2",
        ),
        (
            &[
                ("dfx.json", "{}"),
                (
                    ".dfx/local/canister_ids.json",
                    r##"{"app": {"local": "#1"}}"##,
                ),
            ],
            "",
            "127.0.0.1:4943 app=#1",
        ),
    ];
    for (files, given, expected) in rows {
        let outcome = check(files, &[given]);
        assert_eq!(
            outcome.lines().next().unwrap(),
            format!("[{given}] {expected}")
        );
    }
}
