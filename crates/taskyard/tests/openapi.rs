//! Having a test here also makes `cargo test` build the binary that the black-box tests drive.

use std::process::Command;

#[test]
fn openapi_yaml_is_not_stale() {
    let generated = Command::new(env!("CARGO_BIN_EXE_taskyard")).arg("openapi").output().unwrap().stdout;
    assert!(
        generated == include_bytes!("../../../openapi.yaml"),
        "the routes have changed; run `cargo run -q -- openapi > openapi.yaml`"
    );
}
