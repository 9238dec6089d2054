//! An image is the root of every command, whether the repository's entry names it or its `devcontainer.json` does.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use sha2::{Digest, Sha256};

use crate::harness::*;

/// A few of this machine's programs, with their libraries.
const PACK: &str = r#"
    mkdir -p root/bin root/etc root/usr/local && cd root
    if [ "$1" = swe-bench ]; then
        more="git tar rm ln"
        git init -q testbed && echo canary-answer > testbed/answer && git -C testbed add . && echo compiled > testbed/built.so
    fi
    for name in sh cat ls sleep $more; do cp "/bin/$name" bin; done
    ldd bin/* | grep -o '/[^ :]*' | grep -v '^/[a-z]*$' | sort -u | while read -r library; do
        [ ! -e "$library" ] || cp --parents "$library" .
    done
    echo "$1" > etc/release
    tar -c . | gzip -1"#;
/// `me:canary-password`
const LOGIN: &str = "Basic bWU6Y2FuYXJ5LXBhc3N3b3Jk";

struct Registry {
    site: Site,
    content: Arc<Mutex<BTreeMap<String, Vec<u8>>>>,
    name: String,
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold("sha256:".to_owned(), |text, byte| format!("{text}{byte:02x}"))
}

impl Registry {
    async fn start(is_private: bool) -> Self {
        let content = Arc::<Mutex<BTreeMap<String, Vec<u8>>>>::default();
        let shared = Arc::clone(&content);
        let site = Site::start(move |visit| {
            match shared.lock().unwrap().get(visit.path.rsplit('/').next().unwrap()) {
                _ if is_private && visit.header("authorization") != LOGIN => {
                    (StatusCode::UNAUTHORIZED, [("www-authenticate", r#"Basic realm="r""#)]).into_response()
                }
                Some(bytes) => ([("docker-content-digest", digest(bytes))], bytes.clone()).into_response(),
                None if visit.path == "/v2/" => "{}".into_response(),
                None => StatusCode::NOT_FOUND.into_response(),
            }
        })
        .await;
        let registry =
            Self { name: format!("{}/acme/ci:1", site.url.trim_start_matches("http://")), site, content };
        registry.publish("first");
        registry
    }

    /// Returns the digest that the tag now has.
    fn publish(&self, release: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let layer = Command::new("sh")
            .args(["-ec", PACK, "sh", release])
            .current_dir(&folder)
            .output()
            .unwrap()
            .stdout;
        let add = |kind: &str, bytes: Vec<u8>| {
            let entry = json!({"mediaType": format!("application/vnd.oci.image.{kind}"), "digest": digest(&bytes), "size": bytes.len()});
            self.content.lock().unwrap().insert(digest(&bytes), bytes);
            entry
        };
        let run = json!({"Env": ["PATH=/bin", "FROM=image"], "Entrypoint": ["sh", "-c", "echo $FROM > /etc/up; echo $0; sleep 600"], "Cmd": ["serving"]});
        let config = json!({"architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" }, "os": "linux", "config": run});
        let (config, layer) =
            (add("config.v1+json", config.to_string().into()), add("layer.v1.tar+gzip", layer));
        let manifest = json!({"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json", "config": config, "layers": [layer]});
        self.content.lock().unwrap().insert("1".into(), manifest.to_string().into());
        add("manifest.v1+json", manifest.to_string().into())["digest"].text().to_owned()
    }
}

#[tokio::test]
async fn a_private_image_is_the_root_of_every_command_and_stays_pinned_for_its_run() {
    let (shop, registry, gate) = (Shop::open().await, Registry::start(true).await, Gate::default());
    let repo = json!({
        "image": registry.name,
        "setup": ["echo installed > /usr/local/tool"],
        "verify": ["cat /etc/release /usr/local/tool; test ! -e /usr/bin/git"],
    });
    shop.register(repo.clone()).await;
    assert_has(shop.refusal().await, "give its host a credential");

    shop.team.put("/v1/secrets/pull", json!({"value": "canary-password"})).await.is(201);
    shop.register(
        repo.and(json!({"registries": [{"url": registry.site.url, "username": "me", "secret": "pull"}]})),
    )
    .await;
    let first = registry.publish("first");
    shop.developer([
        run_command("echo $FROM $(cat /etc/release) > answer; echo poison > /usr/local/tool").after(&gate)
    ]);
    let run = shop.team.post_ticket(json!({})).await.is(201);
    eventually("the developer", async || !shop.yard.model.requests_of(Model::DEVELOPER).is_empty()).await;
    registry.publish("second");
    gate.open();

    let run = shop.team.run_at_rest(&run).await;
    assert_eq!(run["verification"]["checks"][1]["output"], "first\ninstalled\n", "{run:#}");
    assert_eq!(run["environment"]["images"][&registry.name], first);
    assert_eq!(shop.origin.file_on(run["branch"].text(), "answer"), b"image first\n");
    assert_eq!(shop.run().await["verification"]["checks"][1]["output"], "second\ninstalled\n");
}

#[tokio::test]
async fn a_pull_passes_the_egress_guard_and_keeps_within_the_size() {
    let shop = Shop::at(Yard::start_with(json!({"sandbox": {"max_layers_mb": 1}})).await).await;
    let registry = Registry::start(false).await;
    shop.register(json!({"image": registry.name})).await;
    assert_has(shop.run().await["error"]["message"].text(), "`sandbox.max_layers_mb`");

    let visits = registry.site.visits().len();
    shop.yard.set_terms(&shop.team, json!({"private_ranges": []})).await;
    assert_has(shop.refusal().await, "private_ranges");
    assert_eq!(registry.site.visits().len(), visits);
}

#[tokio::test]
async fn devcontainer_json_counts_as_the_base_commit_has_it_and_the_rest_is_named() {
    let (shop, registry) = (Shop::open().await, Registry::start(false).await);
    let file = format!(
        "\u{FEFF}{{ // Ours.\r\n\"image\": {:?}, \"features\": {{}}, \"remoteEnv\": {{\"A\": \"${{containerEnv:FROM}}!\"}},\r\n\
         \"postCreateCommand\": \"cat /etc/release > made\",\r\n}}",
        registry.name
    );
    shop.origin.commit(&[(".devcontainer/devcontainer.json", &file)]);
    shop.register(json!({"verify": ["echo $A; cat made"]})).await;
    shop.developer([write_file(
        ".devcontainer/devcontainer.json",
        r#"{"postCreateCommand": "echo theirs > made"}"#,
    )]);

    let run = shop.run().await;

    assert_eq!(run["verification"]["checks"][1]["output"], "image!\nfirst\n", "{run:#}");
    assert_eq!(run["environment"]["not_honoured"], json!(["`features`"]));
    let check = shop.team.finished(&shop.team.post("/v1/repos/acme/api/check", json!({})).await.ok()).await;
    assert_has(
        check["output"]["checks"][1]["output"].text(),
        "Not honoured in devcontainer.json: `features`",
    );

    shop.yard.set_terms(&shop.team, json!({"private_ranges": []})).await;
    assert_has(shop.refusal().await, "`devcontainer: false`");
    shop.register(json!({"devcontainer": false, "verify": ["test ! -e made && git --version"]})).await;
    assert_eq!(shop.run().await["verification"]["passed"], true);
}

#[tokio::test]
async fn a_service_runs_its_own_images_command() {
    let (shop, registry) = (Shop::open().await, Registry::start(false).await);
    let service =
        json!({"image": registry.name, "env": {"FROM": "entry"}, "ready": "test $(cat /etc/up) = entry"});
    shop.register(
        json!({"services": {"db": service.clone(), "other": service.and(json!({"command": "'as told'"}))}}),
    )
    .await;
    shop.developer([run_command("cat ~/outputs/service-*.log; echo 42 > answer")]);

    shop.branch().await;

    assert_has(&shop.results_of(Model::DEVELOPER)[0], "serving\nas told");
}

#[tokio::test]
async fn an_instance_of_swe_bench_runs_in_its_image_and_gives_a_prediction() {
    let (shop, registry) = (Shop::open().await, Registry::start(false).await);
    registry.publish("swe-bench");
    let instance = json!({
        "instance_id": "acme__api-1", "repo": "acme/api", "base_commit": shop.origin.git(&["rev-parse", "HEAD"]), "image": registry.name,
        "problem_statement": "Wrong answer\r\nIt is 41.", "patch": "canary-answer", "hints_text": "canary-answer", "FAIL_TO_PASS": "[]",
    });
    shop.origin.commit(&[("answer", "canary-answer\n")]);
    shop.developer([run_command(
        "cat /testbed/answer /testbed/built.so; git log --all -p; echo 42 > answer",
    )]);
    let file = shop.yard.folder().join("instances.jsonl");
    std::fs::write(&file, format!("\u{feff}{instance}\r\n\r\n")).unwrap();
    let as_admin = async |arguments: &[&str]| {
        let mut command = shop.yard.command(arguments);
        command.env("TASKYARD_KEY", &shop.team.key);
        run(command).await
    };

    let report =
        as_admin(&["backtest", "--swe-bench", file.to_str().unwrap(), "--budget", "5", "--yes", "--json"])
            .await
            .json(0);
    assert_eq!(
        json!([report["cases"][0]["results"][0]["outcome"], report["contestants"][0]["resolved"]]),
        json!(["predicted", null]),
        "{report:#}"
    );
    assert_has(&shop.results_of(Model::DEVELOPER)[0], "41\ncompiled");
    shop.yard.model.requests().iter().for_each(|seen| assert_lacks(seen.body.to_string(), "canary-answer"));
    let prediction = as_admin(&["backtests", "predictions", report.id()]).await.json(0);
    assert_eq!(
        (prediction["instance_id"].text(), prediction["model_name_or_path"].text()),
        ("acme__api-1", "taskyard-default")
    );
    assert!(
        prediction["model_patch"].text().ends_with("-41\n+42\n")
            && !prediction.to_string().contains("built.so"),
        "{prediction}"
    );

    shop.developer([run_command(r"printf '42 \351\n' > answer")]);
    let report =
        as_admin(&["backtest", "--swe-bench", file.to_str().unwrap(), "--budget", "5", "--yes", "--json"])
            .await
            .json(0);
    let prediction = as_admin(&["backtests", "predictions", report.id()]).await.json(0);
    let folder = shop.yard.folder();
    std::fs::write(folder.join("answer"), "41\n").unwrap();
    std::fs::write(folder.join("patch"), prediction["model_patch"].text()).unwrap();
    let applied = std::process::Command::new("git").args(["apply", "patch"]).current_dir(folder).status();
    assert!(applied.unwrap().success(), "{prediction}");
    assert_eq!(std::fs::read(folder.join("answer")).unwrap(), b"42 \xe9\n");
}
